"""Walks inverted lists in float32, and proposes the rows that may be a query's best."""

cimport cython
from libc.math cimport INFINITY, NAN, fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

import numpy as np

include "totals.pxi"


def read_cells(const int64_t[::1] starts, const double[::1] values, str form, bint is_min):
    """The values in float32 and each row's size, or None if a value is out of range."""
    cells, sizes = np.empty(values.shape[0], np.float32), np.empty(starts.shape[0] - 1)
    cdef float[::1] cell = cells
    cdef double[::1] size = sizes
    cdef bint is_unit = form == "cosine", has_signs = not is_min and form != "ratio"
    cdef double largest, total, value
    cdef Py_ssize_t i, at
    for i in range(size.shape[0]):
        largest, total = 0 if is_unit else 1, 0
        for at in range(starts[i], starts[i + 1] if is_unit else 0):
            largest = max(largest, fabs(values[at]))
        for at in range(starts[i], starts[i + 1]):
            value = values[at] / largest
            if not (is_unit or SMALLEST <= (fabs(value) if has_signs else value) <= LARGEST):
                return None
            total += value if is_min else value * value
        size[i] = total > 0 if is_unit else total
        total = 1 / sqrt(total) if is_unit else 1
        for at in range(starts[i], starts[i + 1]):
            value = values[at] / largest * total
            cell[at] = value if fabs(value) > SMALLEST else SMALLEST
    return cells, sizes


@cython.final
cdef class Walker:
    """The memory in which one thread walks `inverted_lists.Lists`. A query leaves it clean."""

    cdef const int64_t[::1] starts, row_starts
    cdef const int32_t[::1] rows, row_places, order
    cdef const float[::1] values, row_values, greatest
    cdef const double[::1] sizes
    cdef float[::1] totals, cells  # by row; the query's, by column
    cdef int32_t[::1] kept  # the `found` rows that have passed the floor
    cdef unsigned char[::1] is_kept
    cdef int64_t[::1] turns  # the query's columns, each below the length of its list
    cdef double[::1] rests  # the most that the lists from each turn on can add
    cdef Span[::1] spans
    cdef double* heap
    cdef Query query
    cdef Py_ssize_t n, k, filled, first, found, room
    cdef double loss  # the most that a total may yet fall
    cdef double least_size, greatest_norm, row_cost
    cdef bint is_min, has_signs
    cdef readonly int64_t work  # about the nanoseconds of the last call

    def __cinit__(self, lists, bint is_min):
        self.starts, self.rows, self.values = lists.by_column
        self.row_starts, self.row_places, self.row_values = lists.by_row
        self.greatest, self.sizes, self.order = lists.greatest, lists.sizes, lists.order
        self.is_min, self.has_signs = is_min, lists.by_row[2].min() < 0
        self.n, self.filled = len(lists.sizes), np.count_nonzero(lists.sizes)
        self.least_size = lists.sizes.min()
        self.greatest_norm = sqrt(lists.sizes.max(where=lists.sizes < np.inf, initial=0))
        self.row_cost = 20 + 1.5 * len(self.values) / self.n  # in cells of a list
        self.totals = np.full(self.n, UNTOUCHED, np.float32)
        self.kept, self.is_kept = np.empty(self.n + 1, np.int32), np.zeros(self.n, np.uint8)
        width = len(self.greatest)
        self.cells, self.turns = np.zeros(width, np.float32), np.empty(width, np.int64)
        self.rests, self.spans = np.empty(width + 1), np.empty(width, "i8, i8")

    def propose(self, queries, overlap, double least, Py_ssize_t k, Py_ssize_t most, numbers):
        """The `starts` and `candidates` of `Pairs`, for as many of the range `numbers` as fit;
        and those of them that get none, because they have over `most`.

        No key below `least` is wanted. If k is 0, all others are.
        """
        cdef const int64_t[::1] starts = queries.starts, places = queries.places
        cdef const float[::1] values = queries.values
        cdef const double[::1] sizes = queries.sizes
        cdef const int64_t[::1] owns = queries.own
        cdef bint has_own = queries.own is not None, is_triangle = queries.is_triangle
        cdef Py_ssize_t first = numbers.start, step = numbers.step, count = len(numbers)
        cdef Py_ssize_t done = 0, i, at, found, own, room = (count - 1) * (16 * k + 256) + most
        ends, candidates, crowded = np.zeros(count + 1, np.int64), np.empty(room, np.int64), []
        cdef int64_t[::1] end = ends, candidate = candidates
        cdef double[::1] heap = np.empty(k + 1)
        cdef double own_share = overlap.shares[0]
        self.query.form, self.query.share = FORMS[overlap.form], overlap.shares[1]
        self.k, self.heap, self.work = k, &heap[0], 0
        heap[k] = INFINITY
        with nogil:
            while done < count and end[done] + most <= room:
                i = first + done * step
                at, own = starts[i], owns[i] if has_own else -1
                self.query.base = own_share * sizes[i]
                self.query.scale = max(1.0, (own_share + self.query.share) ** -2)
                self.first = own + 1 if is_triangle and k == 0 else 0
                self.search(&places[0] + at, &values[0] + at, starts[i + 1] - at, least, own)
                found = self.found if self.found <= most else 0
                if found < self.found:
                    with gil:
                        crowded.append(i)
                for at in range(found):
                    candidate[end[done] + at] = self.kept[at]
                end[done + 1] = end[done] + found
                done += 1
        return ends[: done + 1], candidates[: end[done]], crowded

    cdef void search(
        self, const int64_t* places, const float* values, Py_ssize_t cells, double least,
        Py_ssize_t own,
    ) noexcept nogil:
        """Lists a query's candidates in `kept`."""
        cdef Query* query = &self.query
        cdef Py_ssize_t at, length, completed, turn = 0, walked = 0
        cdef Py_ssize_t turns = self.plan_turns(places, values, cells)
        cdef bint has_signs = self.has_signs
        cdef double rest, size, reach = 0
        for at in range(cells):
            has_signs |= values[at] < 0
        for at in range(turns):
            reach += (self.turns[at] >> 32) * (1 - self.first / <double>self.n)
        if query.form != RATIO:
            query.scale = self.rests[0] + (query.base if query.form == GAP else 0)
            query.scale += query.form == COSINE  # the 1 of 1 - cos
        query.error, self.found = (cells + 8) * 2.0**-22, 0
        self.room = 2 * self.k + 8 if self.k else self.n + 1
        set_kth(query, least)
        if 0 <= own < self.n:  # so it never turns up
            self.totals[own], self.is_kept[own] = NAN, True

        while turn < turns:
            length, rest = self.open_list(turn), self.rests[turn]
            size = max(self.least_size, rest) if self.is_min else self.least_size
            self.loss = rest * has_signs
            if self.k and length > 32 * self.found:
                self.sift()
            if length > 64 and key(query, rest, &size) < query.floor:  # no new row can pass
                if self.pays_to_stop(turn, walked, length, reach - walked):
                    break
            self.walk(self.spans[turn], self.cells[<int32_t>self.turns[turn]])
            walked, turn = walked + length, turn + 1

        if turn < turns:
            self.complete(turn, walked)
        self.loss, completed = 0, self.found
        self.sift()
        for at in range(self.found):
            self.is_kept[self.kept[at]] = False
        if turn < turns:
            for at in range(completed):
                self.totals[self.kept[at]] = UNTOUCHED
        else:
            self.add_untouched(cells == 0)
            self.clean(turn, walked)
        if 0 <= own < self.n:
            self.totals[own], self.is_kept[own] = UNTOUCHED, False
        for at in range(turns):
            self.cells[<int32_t>self.turns[at]] = 0
        self.work += 500 + 2 * walked + <int64_t>(4 * self.found * self.row_cost)

    cdef Py_ssize_t plan_turns(
        self, const int64_t* places, const float* values, Py_ssize_t cells
    ) noexcept nogil:
        """The shortest lists come first."""
        cdef Py_ssize_t at, turns = 0
        cdef int64_t column, length
        cdef double total = 0, squares = 0, value
        for at in range(cells):
            column = places[at]
            if length := self.starts[column + 1] - self.starts[column]:
                self.cells[column], self.turns[turns] = values[at], length << 32 | column
                turns += 1
        qsort(&self.turns[0], turns, sizeof(int64_t), ascending)
        self.rests[turns] = 0
        for at in range(turns - 1, -1, -1):
            column = <int32_t>self.turns[at]
            value = fabs(self.cells[column])
            total += term(self.is_min, value, self.greatest[column])
            squares += value * value
            self.rests[at] = (
                total if self.is_min else min(total, sqrt(squares) * self.greatest_norm)
            )
        return turns

    cdef Py_ssize_t open_list(self, Py_ssize_t turn) noexcept nogil:
        """Finds its span from the `first` row on, and returns the length of that."""
        cdef int32_t column = <int32_t>self.turns[turn]
        cdef int64_t start = self.starts[column], stop = self.starts[column + 1], middle
        cdef int64_t at = stop if self.first else start
        while start < at:
            middle = (start + at) // 2
            start, at = (middle + 1, at) if self.rows[middle] < self.first else (start, middle)
        self.spans[turn] = Span(start, stop)
        return stop - start

    cdef void walk(self, Span span, float cell) noexcept nogil:
        """Adds a list to the totals. A row that passes in the end does so in its last list."""
        cdef const int32_t* rows = &self.rows[0]
        cdef const float* values = &self.values[0]
        cdef const double* sizes = &self.sizes[0]
        cdef float* totals = &self.totals[0]
        cdef int64_t at
        while True:
            if self.query.form < RATIO:
                at = add_products(rows, values, span, cell, totals, self.query.need)
            elif self.is_min:
                at = add_terms(True, rows, values, span, cell, totals, self.query, sizes)
            else:
                at = add_terms(False, rows, values, span, cell, totals, self.query, sizes)
            if at == span.stop:
                return
            span.start = at + 1
            self.keep(rows[at])
            if self.found >= self.room:
                self.sift()

    cdef inline void keep(self, int32_t row) noexcept nogil:
        if not self.is_kept[row]:
            self.is_kept[row], self.kept[self.found] = True, row
            self.found += 1

    cdef void sift(self) noexcept nogil:
        """Raises the floor by the kept rows, and moves those below it past the `found`."""
        cdef Query query = self.query
        cdef const float* totals = &self.totals[0]
        cdef const double* sizes = &self.sizes[0]
        cdef Py_ssize_t at, found = 0, k = self.k
        cdef int32_t row
        cdef bint stays
        for at in range(k):
            self.heap[at] = query.kth
        for at in range(self.found if k else 0):
            row = self.kept[at]
            offer(self.heap, k, key(&query, totals[row] - self.loss, sizes + row))
        if k:
            set_kth(&query, self.heap[0])
        for at in range(self.found):
            row = self.kept[at]
            self.kept[at], self.kept[found] = self.kept[found], row
            stays = self.is_kept[row] = passes(&query, totals[row], sizes + row)
            found += stays
        self.query, self.found, self.room = query, found, max(self.room, 2 * found)

    cdef bint pays_to_stop(
        self, Py_ssize_t turns, Py_ssize_t walked, Py_ssize_t length, double unwalked
    ) noexcept nogil:
        """Whether completing the rows that may yet pass is quicker than the lists left,
        and walking one more would not save as much as it costs."""
        cdef Py_ssize_t turn, hits = 0, step = walked // SAMPLE + 8, at = 0
        cdef double cost, rest = self.rests[turns]
        cdef int32_t row
        for turn in range(turns):
            at += self.spans[turn].start
            while at < self.spans[turn].stop:
                row, at = self.rows[at], at + step
                hits += passes(&self.query, self.totals[row] + rest, &self.sizes[row])
            at -= self.spans[turn].stop
        cost = hits * step * self.row_cost
        return cost < 2 * length and 2 * cost + min(walked, self.n // 3) < unwalked

    cdef void complete(self, Py_ssize_t turns, Py_ssize_t walked) noexcept nogil:
        """Gives the rows that the rest can lift their whole totals, and cleans the others."""
        cdef Query query = self.query
        cdef float* totals = &self.totals[0]
        cdef const int32_t* rows = &self.rows[0]
        cdef const double* sizes = &self.sizes[0]
        cdef double rest = self.rests[turns]
        cdef Py_ssize_t turn, at, cell, start, stop
        cdef int hits
        cdef float total
        cdef int32_t row
        cdef float untouched = UNTOUCHED, least = query.need - rest
        if query.form >= RATIO:
            least = query.need + query.need_by_size * self.least_size - rest
        if walked > self.n // 4:  # then all rows are quicker, in runs that vectors can test
            for start in range(0, self.n, 32):
                hits, stop = 0, min(start + 32, self.n)
                for at in range(start, stop):
                    hits += totals[at] >= least
                for at in range(start, stop if hits else 0):
                    if totals[at] >= least and passes(&query, totals[at] + rest, sizes + at):
                        self.keep(at)
            self.clean(turns, walked)
            turns = 0
        for turn in range(turns):
            for at in range(self.spans[turn].start, self.spans[turn].stop):
                row = rows[at]
                total, totals[row] = totals[row], untouched
                if unlikely(total >= least) and passes(&query, total + rest, sizes + row):
                    self.keep(row)
        for at in range(self.found):
            row, total = self.kept[at], 0
            for cell in range(self.row_starts[row], self.row_starts[row + 1]):
                total += term(
                    self.is_min, self.cells[self.row_places[cell]], self.row_values[cell]
                )
            totals[row] = total
        self.work += <int64_t>(self.found * self.row_cost)

    cdef void add_untouched(self, bint is_empty) noexcept nogil:
        """The best rows that share no column, as far as they may be wanted."""
        cdef Query* query = &self.query
        cdef Py_ssize_t at, wanted = self.k if query.floor <= 0 else 0
        cdef int32_t row
        if query.form != GAP:  # they all tie, but for the empty ones, which tie too
            self.add_first(0, self.filled, wanted)
            if is_empty and query.form == RATIO:
                wanted = self.k or self.n
            self.add_first(self.filled, self.n, wanted)
            return
        for at in range(self.n):
            row = self.order[at]
            if not passes(query, 0, &self.sizes[row]):
                break
            if self.add_if_untouched(row) and self.k:
                offer(self.heap, self.k, key(query, 0, &self.sizes[row]))
                set_kth(query, self.heap[0])

    cdef void add_first(self, Py_ssize_t at, Py_ssize_t stop, Py_ssize_t wanted) noexcept nogil:
        while at < stop and wanted:
            wanted -= self.add_if_untouched(self.order[at])
            at += 1

    cdef inline bint add_if_untouched(self, int32_t row) noexcept nogil:
        cdef bint is_new = row >= self.first and is_untouched(self.totals[row])
        self.kept[self.found] = row
        self.found += is_new
        return is_new

    cdef void clean(self, Py_ssize_t turns, Py_ssize_t walked) noexcept nogil:
        cdef float* totals = &self.totals[0]
        cdef const int32_t* rows = &self.rows[0]
        cdef float untouched = UNTOUCHED
        cdef Py_ssize_t turn, at
        if walked > self.n // 4:
            for at in range(self.n):
                totals[at] = untouched
            return
        for turn in range(turns):
            for at in range(self.spans[turn].start, self.spans[turn].stop):
                totals[rows[at]] = untouched
