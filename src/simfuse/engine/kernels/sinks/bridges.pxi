# The shortest edge from each group of rows to any other, or to every other. An edge is as long
# as the pair's value, or as the core of one of its rows if that is greater.

cdef enum:
    BRIDGE_COLUMNS = 128  # of a tile, sifted at a time

cdef struct Bridges:
    const int64_t* groups[2]  # of each row, by side
    const real* cores[2]
    real* lengths
    int64_t* ends  # left row * 2^32 + right row. The least wins a tie
    char* locks  # by group
    int64_t pitch  # the number of groups, to keep an edge for each two; or 0
    int64_t is_mutual  # an edge also counts for its right row's group


cdef inline void offer_bridge(
    const Bridges* sink, int64_t group, int64_t other, real length, int64_t ends
) noexcept nogil:
    # As in `offer`, a stale length never refuses too much.
    cdef Py_ssize_t at = group * sink.pitch + other if sink.pitch else group
    cdef real held
    cdef int64_t its
    observe(sink.lengths + at, &held)
    observe(sink.ends + at, &its)
    if precedes(length, ends, held, its):
        lock(sink.locks + group)
        if precedes(length, ends, sink.lengths[at], sink.ends[at]):
            publish(sink.ends + at, &ends)
            publish(sink.lengths + at, &length)
        unlock(sink.locks + group)


cdef int offer_edge(Workspace* work, int64_t i, int64_t j, real value) noexcept nogil:
    cdef const Bridges* sink = <const Bridges*>work.job.state
    value = max(value, sink.cores[0][i], sink.cores[1][j])
    offer_bridge(sink, sink.groups[0][i], sink.groups[1][j], value, i << 32 | j)
    if sink.is_mutual:
        offer_bridge(sink, sink.groups[1][j], sink.groups[0][i], value, i << 32 | j)
    return 0


cdef inline void lengths_to_beat(
    const Workspace* work, int64_t group, const int64_t* others, Py_ssize_t count, real* lengths
) noexcept nogil:
    """From a group to each of these. NaN for itself, so that no value passes."""
    cdef const Bridges* sink = <const Bridges*>work.job.state
    cdef const real* row = sink.lengths + group * sink.pitch
    cdef real own = sink.lengths[group]
    cdef Py_ssize_t c
    if sink.pitch:  # whose diagonal is NaN
        for c in range(count):
            lengths[c] = row[others[c]]
    elif sink.is_mutual:
        for c in range(count):
            lengths[c] = NAN if others[c] == group else max(own, row[others[c]])
    else:
        for c in range(count):
            lengths[c] = NAN if others[c] == group else own
    for c in range(count, (count + LANES - 1) // LANES * LANES):
        lengths[c] = NAN


cdef int take_bridges(Workspace* work, int result, bint squared, Py_ssize_t _) noexcept nogil:
    cdef const Bridges* sink = <const Bridges*>work.job.state
    cdef const int64_t* groups = sink.groups[0] + work.sides[0].first
    cdef const int64_t* others = sink.groups[1] + work.sides[1].first
    cdef const real* values
    cdef real bounds[BRIDGE_COLUMNS]
    cdef Py_ssize_t r, v, c, count, vectors, start = 0, width = work.sides[1].count
    cdef int64_t bounded  # the group for which `bounds` hold
    cdef unsigned bits
    cdef mask passed
    cdef vec x
    while start < width:
        count, bounded = min(<Py_ssize_t>BRIDGE_COLUMNS, width - start), -1
        vectors = (count - 1) // LANES + 1
        for r in range(work.sides[0].count):
            if groups[r] != bounded:
                bounded = groups[r]
                lengths_to_beat(work, bounded, others + start, count, bounds)
                for v in range(vectors):
                    store(bounds + v * LANES, widen(load(bounds + v * LANES), squared, False))
            values = row_of(work, result, r) + start
            passed = at_most(load(values), load(bounds))
            for v in range(1, vectors):
                passed = passed | at_most(load(values + v * LANES), load(bounds + v * LANES))
            if not lane_bits(passed):
                continue
            bounded = -1
            for v in range(vectors):
                x, c = load(values + v * LANES), start + v * LANES
                bits = lane_bits(at_most(x, load(bounds + v * LANES)))
                if bits:
                    bits &= lanes_between(c, first_wanted(work, r), width)
                    judge_lanes(work, r, c, bits, vsqrt(x) if squared else x, False, offer_edge)
        start += count
    return 0


cdef Sink bridges_sink = Sink(take_bridges, NULL, sizeof(Bridges), True, True)
register("bridges", &bridges_sink)
