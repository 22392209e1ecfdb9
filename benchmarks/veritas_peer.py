"""Veritas as the oracle of plain deletion loops."""

import time

import numpy as np
import veritas

SECONDS_A_ROW = 3.0


class OutOfTimeError(Exception):
    pass


def _point_in(box, row):
    point = row.copy()
    for feature, interval in box.items():
        point[feature] = np.clip(row[feature], interval.lo, np.nextafter(np.float32(interval.hi), -np.inf))
    return point


class Veritas:
    """The margins are built beforehand, and the row's class is given, so only the searches are timed."""

    def __init__(self, model, order):
        self.model, self.order, self._boxes = model, order, []
        trees, labels = veritas.get_addtree(model, silent=True), range(len(model.classes_))
        if len(labels) == 2:
            self.margins = {0: {1: trees}, 1: {0: trees.negate_leaf_values()}}
        else:
            self.margins = {
                own: {rival: trees.contrast_classes(rival, own) for rival in labels if rival != own}
                for own in labels
            }

    def why(self, row, label):
        """Free each feature while the class cannot change. None if stopped."""
        kept, due = set(self.order), time.process_time() + SECONDS_A_ROW
        try:
            for feature in self.order:
                if self._counterexample(row, label, kept - {feature}, due) is None:
                    kept.remove(feature)
        except OutOfTimeError:
            return None
        return kept

    def why_not(self, row, label):
        """Fix each feature while the class can still change, and confirm with the model. None if stopped."""
        fixed, box, due = set(), None, time.process_time() + SECONDS_A_ROW
        try:
            for feature in self.order:
                if (found := self._counterexample(row, label, fixed | {feature}, due)) is not None:
                    fixed.add(feature)
                    box = found
        except OutOfTimeError:
            return None
        self.model.predict(_point_in(box or {}, row)[None])
        return set(self.order) - fixed

    def errs(self, call, row, label):
        """Whether `predict` refutes one of the counterexamples on the way to an answer."""
        self._boxes = []
        call(row, label)
        return any(self.model.predict(_point_in(box, row)[None])[0] == label for box in self._boxes)

    def _counterexample(self, row, label, fixed, due):
        above = np.nextafter(row.astype(np.float32), np.inf)
        box = [(feature, veritas.Interval(row[feature], above[feature])) for feature in sorted(fixed)]
        for margin in self.margins[label].values():
            config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
            config.ignore_state_when_worse_than = 0
            search, stop = config.get_search(margin, box), None
            while stop != veritas.StopReason.NO_MORE_OPEN:
                stop = search.steps(100)
                if search.num_solutions():
                    self._boxes.append(search.get_solution(0).box())
                    return self._boxes[-1]
                if time.process_time() > due or stop == veritas.StopReason.OUT_OF_MEMORY:
                    raise OutOfTimeError
        return None
