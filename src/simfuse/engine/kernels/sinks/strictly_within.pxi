# The sink "within", for those who need every pair: see `stop_at_nan`.

cdef int take_strictly_within(
    Workspace* work, int result, bint squared, Py_ssize_t _
) noexcept nogil:
    cdef int status = stop_at_nan(work, result)
    return min(status, 0) if status else take_within(work, result, squared, 0)


cdef Sink strictly_within_sink = Sink(take_strictly_within, NULL, sizeof(Within), True, False)
register("strictly_within", &strictly_within_sink)
