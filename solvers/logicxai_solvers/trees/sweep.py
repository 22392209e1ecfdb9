"""Many searches in one call, each with one feature freed, fixed or widened."""

from logicxai_solvers.jit import Array, entry, kernel
from logicxai_solvers.trees.cells import copy, count_allowed
from logicxai_solvers.trees.clauses import broken_clause
from logicxai_solvers.trees.margins import weigh_one
from logicxai_solvers.trees.restrict import restrict
from logicxai_solvers.trees.rounding import OWN_ERROR
from logicxai_solvers.trees.search import search
from logicxai_solvers.trees.state import EMPTY, FOUND, PAUSED, Problem, Scratch, State
from logicxai_solvers.trees.ties import some_wins

FIND, FREE, FIX, STRETCH = 0, 1, 2, 3


@entry
def sweep(
    problem: Problem,
    state: State,
    scratch: Scratch,
    mode: int,
    outer: Array,
    order: Array,
    moves: Array,
    answers: Array,
) -> int:
    """Go on with a job, until it is done or `PAUSED`.

    `FIND` searches the region once. `FREE` frees each feature of `order` within the region `outer`, and
    fixes it at the anchor again unless the region stays empty. `FIX` fixes each, and frees it again unless
    a witness remains. `STRETCH` adds to `outer` the cells of each move that leave it empty.
    """
    progress = state.progress[0]
    scratch.dual.counts[0].work = 0
    if progress.position < 0:
        _begin(problem, state, scratch, mode, outer, order)
    while progress.position < len(answers):
        progress.feature = feature = order[progress.position]
        answer = FOUND
        if _pose(problem, state, mode, outer, feature, moves):
            answer = search(problem, state, scratch)
            if answer == PAUSED:
                return PAUSED
            if mode != FIND:  # which can be resumed, to look for a cheaper witness
                progress.next_goal = progress.top = progress.undecided = 0
            if mode == STRETCH:
                _take_slice(problem, state, scratch, outer, feature, answer)
                continue
        if mode in (FREE, FIX):
            held = answer == FOUND if mode == FIX else answer != EMPTY
            _set_feature(problem, state.region, outer, feature, held)
        progress.emptied |= answer == EMPTY
        answers[progress.position] = answer
        progress.position += 1
    if mode == FIX or (mode == FIND and answers[0] == FOUND):
        _approach(problem, state, scratch, order)
    return EMPTY


@kernel
def _begin(problem: Problem, state: State, scratch: Scratch, mode: int, outer: Array, order: Array) -> None:
    state.progress[0].position = 0
    held = order if mode == FREE else order[:0]
    for goal in range(len(problem.goals)):
        state.standings[goal].cleared = _plainly_free(problem, state, scratch, outer, held, goal)
    _hold(problem, state.region, outer, held)


@kernel
def _plainly_free(
    problem: Problem, state: State, scratch: Scratch, outer: Array, held: Array, goal: int
) -> int:
    """How many of the first features can be freed while even each tree's best leaf misses the goal."""
    forest, rounding = problem.forest, problem.rounding
    limit = weigh_one(problem.goals[goal, 0], rounding.limit, scratch.weights) + rounding.reach * OWN_ERROR
    safe, unsafe = 0, len(held) + 1
    while unsafe - safe > 1:
        middle = (safe + unsafe) // 2
        _hold(problem, state.region, outer, held[middle:])
        count_allowed(state.region, forest.first_cell, scratch.before, scratch.width)
        cheapest = restrict(forest, rounding, scratch.weights, scratch.before, scratch.width, scratch.trees)
        safe, unsafe = (middle, unsafe) if cheapest > limit else (safe, middle)
    return safe


@kernel
def _hold(problem: Problem, region: Array, outer: Array, features: Array) -> None:
    copy(outer, region)
    for feature in features:
        _set_feature(problem, region, outer, feature, True)


@kernel
def _pose(problem: Problem, state: State, mode: int, outer: Array, feature: int, moves: Array) -> bool:
    """Set the region to search next, and say whether there is any need to."""
    if mode == STRETCH:
        return _pose_slice(problem, state, outer, feature, moves[state.progress[0].position])
    if mode != FIND:
        _set_feature(problem, state.region, outer, feature, mode == FIX)
    if mode == FREE and state.progress[0].emptied:  # that proof covered the points with the anchor's cell
        state.region[problem.anchor[feature]] = False
    return bool(mode != FIX or state.witness[feature] != problem.anchor[feature])


@kernel
def _set_feature(problem: Problem, region: Array, outer: Array, feature: int, fixed: bool) -> None:
    """Allow only the anchor's cell, or all those of the outer region."""
    for cell in range(problem.forest.first_cell[feature], problem.forest.first_cell[feature + 1]):
        region[cell] = outer[cell] and (not fixed or cell == problem.anchor[feature])


@kernel
def _pose_slice(problem: Problem, state: State, rule: Array, feature: int, move: Array) -> bool:
    """The slice is the rest of the move or, if part of it will do, the way to a known barrier."""
    edge, partly = move[0], move[2]
    step = 1 if move[1] >= edge else -1
    end = move[1] + step
    while edge != end and rule[edge]:
        edge += step
    barrier = edge
    while barrier != end and state.barriers[barrier] == EMPTY:
        barrier += step
    count = abs(end - edge) if barrier == end else partly * abs(barrier - edge)
    if count:
        copy(rule, state.region)
        for cell in range(problem.forest.first_cell[feature], problem.forest.first_cell[feature + 1]):
            state.region[cell] = 0 <= (cell - edge) * step < count
    return bool(count)


@kernel
def _take_slice(
    problem: Problem, state: State, scratch: Scratch, rule: Array, feature: int, answer: int
) -> None:
    """Add an empty slice to the rule; in any other, mark a cell that the rule cannot take."""
    anchor = farthest = problem.anchor[feature]
    for cell in range(problem.forest.first_cell[feature], problem.forest.first_cell[feature + 1]):
        if state.region[cell]:
            rule[cell] = answer == EMPTY
            farthest = cell if abs(cell - anchor) > abs(farthest - anchor) else farthest
    if answer == FOUND:
        _slide(problem, state, scratch, feature)
    state.barriers[state.witness[feature] if answer == FOUND else farthest] = answer


@kernel
def _approach(problem: Problem, state: State, scratch: Scratch, order: Array) -> None:
    """Move the witness towards the anchor: first whole features, then the rest by bisection."""
    for feature in order:
        if state.witness[feature] != problem.anchor[feature]:
            _try_cell(problem, state, scratch, feature, problem.anchor[feature])
    for feature in order:
        _slide(problem, state, scratch, feature)


@kernel
def _slide(problem: Problem, state: State, scratch: Scratch, feature: int) -> None:
    refused = problem.anchor[feature]
    while abs(state.witness[feature] - refused) > 1:
        middle = (state.witness[feature] + refused) // 2
        if not _try_cell(problem, state, scratch, feature, middle):
            refused = middle


@kernel
def _try_cell(problem: Problem, state: State, scratch: Scratch, feature: int, cell: int) -> bool:
    """Move the witness to a cell, if it stays a witness and costs no more."""
    witness, previous = state.witness, state.witness[feature]
    witness[feature] = cell
    allowed = state.region[cell] and problem.costs[cell] <= problem.costs[previous]
    feasible = allowed and broken_clause(problem.clauses, witness) < 0
    if feasible and some_wins(problem.forest, problem.rounding, witness, problem.goals, scratch.replay.least):
        return True
    witness[feature] = previous
    return False
