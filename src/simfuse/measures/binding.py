"""Puts a measure and the tables of a call together, as a program for the engine."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from simfuse.engine.compiler import compile_pairs, fits_single
from simfuse.engine.driver import Program
from simfuse.engine.expression import Expr
from simfuse.engine.schedule import Options
from simfuse.measures.formula import Request, Score
from simfuse.measures.scope import Scope, Session, storage

if TYPE_CHECKING:
    from simfuse.measures.measure import Measure

MOST_KEPT_PROGRAMS = 32


def read(measure: Measure, request: Request) -> tuple[Any, ...]:
    return measure._formula.read(request, measure._learnt)


def open_scope(
    measure: Measure, request: Request, session: Session, learnt: dict[str, Any] | None = None
) -> Scope:
    known = dict(measure._learnt) if learnt is None else learnt
    return Scope(session, known, request.missing, frozen=bool(measure._learnt))


def similarity_of(score: Score) -> Expr:
    if score.similarity is None:
        raise ValueError(
            "This measure is a distance, not a similarity: add the transform "
            '"reciprocal", "exp" or "max_d", or "complement" if it is at most 1.'
        )
    return score.similarity()


def program_for(
    measure: Measure,
    request: Request,
    tables: tuple[Any, ...],
    single_result: bool,
    options: Options,
) -> Program:
    """The program for these tables, learning from them whatever is not frozen."""
    first, kind = tables[0], storage(tables)
    single = single_result and kind == "float32"
    key = (request.similarity, request.missing, single, kind, first.shape[1], first.names)
    program = measure._programs.get(key)
    if program is not None:
        return program

    session, learnt = Session(tables, options, single), dict(measure._learnt)
    while True:
        score = measure._formula.score(open_scope(measure, request, session, learnt))
        value = similarity_of(score) if request.similarity else score.distance
        program = compile_pairs(value, session.single)
        if not session.single or fits_single(program):
            break
        session.single = False
    session.tables = ()
    if measure._formula.reads_matrix and not session.looked_at_cells:
        if len(measure._programs) >= MOST_KEPT_PROGRAMS:
            measure._programs.clear()
        measure._programs[key] = program
    return program
