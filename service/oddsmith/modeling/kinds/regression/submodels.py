"""Maximum likelihood with some effects left out, for likelihood-ratio tests and for selection."""

from collections.abc import Iterator
from itertools import combinations
from math import log

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.blueprint import Effect
from oddsmith.modeling.kinds.regression.estimation import Estimated, Problem
from oddsmith.modeling.recipe import Criterion, Select
from oddsmith.modeling.results import Selection, SelectionStep
from oddsmith.stats.arrays import Flags, Floats
from oddsmith.stats.curvature import Curvature
from oddsmith.stats.regression import identify, least_loss

MAX_SUBSET_EFFECTS = 12
TIE = 1e-6

Effects = frozenset[Effect]


def criterion_costs(rows: float) -> dict[Criterion, float]:
    """What each criterion adds to twice the loss for every parameter."""
    return {"aic": 2, "kic": 3, "bic": log(rows)}


class Submodels:
    def __init__(self, problem: Problem, full: Estimated) -> None:
        self._problem = problem
        self._fitted: dict[Effects, tuple[float, int]] = {}
        # Where the whole has a maximum and no redundant column, so has each part, and the whole says about where.
        self._has_maximum = full.penalty == "none"
        plain = self._has_maximum and full.objective.design is problem.objective.design
        self._full = full.solution if plain else None

    def columns(self, effects: Effects) -> Flags:
        columns = self._problem.terms.columns_of(effects)
        columns[0] = True
        return columns

    def fit(self, effects: Effects) -> tuple[float, int]:
        """The least loss, and the number of parameters."""
        if effects not in self._fitted:
            columns = self.columns(effects)
            part = self._problem.select(columns)
            objective = part.objective if self._full else identify(part.objective, part.terms.order)[0]
            loss = least_loss(objective, self._start(columns), has_minimum=self._has_maximum)
            self._fitted[effects] = loss, objective.size
        return self._fitted[effects]

    def _start(self, columns: Flags) -> tuple[Floats, Floats] | None:
        if self._full is None:
            return None
        kept, beta = self._problem.objective.parameters(columns), self._full.beta
        rows = self._full.curvature.matrix[kept]
        hessian = rows[:, kept]
        return beta[kept] + Curvature(hessian).solve(rows[:, ~kept] @ beta[~kept]), hessian


def select(problem: Problem, options: Select) -> tuple[Problem, Selection]:
    """The problem with the chosen effects. An interaction is in only while all the effects inside it are."""
    search = _Search(problem, options)
    chosen, path = search.over_subsets() if options.direction == "all" else search.by_steps()
    selection = Selection(criterion=options.criterion, selected=search.names(chosen), path=path)
    return problem.select(search.submodels.columns(chosen)), selection


class _Search:
    def __init__(self, problem: Problem, options: Select) -> None:
        self.submodels = Submodels(problem, problem.estimate("auto"))
        self._terms, self._direction = problem.terms, options.direction
        self._cost = criterion_costs(problem.terms.design.total_weight)[options.criterion]
        self._effects = list(problem.terms.blueprint.effects)
        self._kept = frozenset(effect for effect in self._effects if self._terms.name(effect) in options.keep)
        self._optional = [effect for effect in self._effects if effect not in self._kept]
        self._inside = {
            effect: frozenset(other for other in self._effects if set(other) < set(effect))
            for effect in problem.terms.blueprint.interactions
        }

    def names(self, effects: Effects) -> list[str]:
        return [self._terms.name(effect) for effect in self._effects if effect in effects]

    def by_steps(self) -> tuple[Effects, list[SelectionStep]]:
        current = self._kept if self._direction == "forward" else frozenset(self._effects)
        path = [SelectionStep(action="start", columns=self.names(current), value=self._value(current))]
        while moves := list(self._moves(current)):
            effect = min(moves, key=lambda effect: round(self._value(current ^ {effect}) / TIE))
            dropping, value = effect in current, self._value(current ^ {effect})
            # An effect that changes nothing, as a redundant one, is better out.
            if value > path[-1].value + (TIE if dropping else -2 * TIE):
                break
            current ^= {effect}
            name, columns = self._terms.name(effect), self.names(current)
            path.append(SelectionStep(action="drop" if dropping else "add", column=name, columns=columns, value=value))
        return current, path

    def over_subsets(self) -> tuple[Effects, list[SelectionStep]]:
        if len(self._optional) > MAX_SUBSET_EFFECTS:
            raise InvalidInput(
                "invalid_option",
                f"All subsets can be tried for at most {MAX_SUBSET_EFFECTS} columns and interactions, and there are "
                f"{len(self._optional)}. Use the direction `both`, or name some in `keep`.",
                [Place(pointer="/select/direction")],
            )
        best = []
        for size in range(len(self._optional) + 1):
            subsets = (self._kept.union(subset) for subset in combinations(self._optional, size))
            best.append(min(filter(self._is_whole, subsets), key=self._value))
        path = [SelectionStep(action="subset", columns=self.names(each), value=self._value(each)) for each in best]
        return min(best, key=self._value), path

    def _moves(self, current: Effects) -> Iterator[Effect]:
        for effect in reversed(self._optional):
            barred = "forward" if effect in current else "backward"
            if self._direction != barred and self._is_whole(current ^ {effect}):
                yield effect

    def _is_whole(self, effects: Effects) -> bool:
        return all(inside <= effects for effect, inside in self._inside.items() if effect in effects)

    def _value(self, effects: Effects) -> float:
        loss, size = self.submodels.fit(effects)
        return 2 * loss + self._cost * size
