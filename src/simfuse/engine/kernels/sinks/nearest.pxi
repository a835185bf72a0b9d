# Each left row's k least values. A few are kept in order. More pile up in spare room, and
# when that is full the k least stay.

from libc.stdlib cimport free, malloc


cdef extern from *:
    """
    #define lock(flag) while (__atomic_test_and_set(flag, __ATOMIC_ACQUIRE)) {}
    #define unlock(flag) __atomic_clear(flag, __ATOMIC_RELEASE)
    #define publish(place, value) __atomic_store(place, value, __ATOMIC_RELEASE)
    #define observe(place, value) __atomic_load(place, value, __ATOMIC_ACQUIRE)
    """
    void lock(char* flag) nogil
    void unlock(char* flag) nogil
    void publish(void* place, void* value) nogil
    void observe(void* place, void* value) nogil

cdef struct Standing:  # of one row
    int64_t worst  # the index that goes with its bound
    uint32_t count
    char lock

cdef struct Nearest:
    real* values
    int64_t* indices
    int64_t k
    int64_t room  # for each row: k, or more
    real* bounds  # no greater value can be among a row's k least
    Standing* standings
    const int64_t* places  # of each left row in the result, or NULL
    const int64_t* labels  # what each right row counts as, or NULL
    int64_t scatter  # a mask: that much of the row flips the bits of an index
    int64_t padding  # the index beyond all others
    int64_t single
    int64_t is_shared  # threads may meet in one row


cdef inline Py_ssize_t place_of(const Nearest* sink, int64_t row) noexcept nogil:
    return (row if sink.places == NULL else sink.places[row]) * sink.room


cdef inline void offer(
    const Nearest* sink, int64_t row, real value, int64_t index
) noexcept nogil:
    # A bound can be read without the lock: it only improves, and its index is published
    # first, so a stale one never refuses too much.
    cdef Standing* standing = sink.standings + row
    cdef real* values = sink.values + place_of(sink, row)
    cdef int64_t* indices = sink.indices + place_of(sink, row)
    cdef Py_ssize_t count, k = sink.k
    cdef real bound
    cdef int64_t worst
    index = (index if sink.labels == NULL else sink.labels[index]) ^ (row & sink.scatter)
    observe(sink.bounds + row, &bound)
    observe(&standing.worst, &worst)
    if not precedes(value, index, bound, worst):
        return
    if sink.is_shared:
        lock(&standing.lock)
    count = standing.count
    if sink.room > k:
        values[count], indices[count] = value, index
        prefetch(values + count + 8)
        prefetch(indices + count + 8)
        if count + 1 == sink.room:
            bring_forward(values, indices, sink.room, k, False)
    elif count < k or precedes(value, index, values[k - 1], indices[k - 1]):
        insert(values, indices, min(count, k - 1), value, index)
    if count + 1 < sink.room:
        standing.count = count + 1
    else:
        standing.count = k
        publish(&standing.worst, indices + k - 1)
        publish(sink.bounds + row, values + k - 1)
    if sink.is_shared:
        unlock(&standing.lock)


cdef void put_in_order(const void* state, Py_ssize_t top, Py_ssize_t bottom) noexcept nogil:
    cdef const Nearest* sink = <const Nearest*>state
    cdef real* values
    cdef int64_t* indices
    cdef Py_ssize_t row, at, count
    cdef int64_t* spare = <int64_t*>malloc(16 * sink.room) if sink.room > sink.k else NULL
    for row in range(top, bottom):
        values, indices = sink.values + place_of(sink, row), sink.indices + place_of(sink, row)
        count = sink.standings[row].count
        if spare != NULL and count >= FEWEST_TO_SPREAD:
            spread(values, indices, count, sink.k, spare, SPREADING_LEVELS)
        elif sink.room > sink.k:
            bring_forward(values, indices, count, sink.k, True)
        for at in range(min(count, <Py_ssize_t>sink.k) if sink.scatter else 0):
            indices[at] ^= row
        for at in range(count, sink.k):
            values[at], indices[at] = INFINITY, sink.padding
    free(spare)


cdef int offer_pair(Workspace* work, int64_t i, int64_t j, real value) noexcept nogil:
    if not is_barred(work.job, RIGHT, j):
        offer(<const Nearest*>work.job.state, i, value, j)
    if work.job.triangle and not is_barred(work.job, RIGHT, i):
        offer(<const Nearest*>work.job.state, j, value, i)
    return 0


cdef int take_nearest(Workspace* work, int result, bint squared, Py_ssize_t _) noexcept nogil:
    cdef const Nearest* sink = <const Nearest*>work.job.state
    cdef Py_ssize_t row, at, top = work.sides[0].first
    if sink.places != NULL and sink.standings[top].count == 0:  # their results lie anywhere
        for row in range(top, top + work.sides[0].count):
            for at in range(place_of(sink, row), place_of(sink, row) + sink.k + 7, 8):
                prefetch(sink.values + at)
                prefetch(sink.indices + at)
    return sift(work, result, Sieve(sink.bounds, 0, squared, sink.single), offer_pair)


cdef Sink nearest_sink = Sink(take_nearest, put_in_order, sizeof(Nearest), True, True)
register("nearest", &nearest_sink)
