"""One chain: its compiled state, run in short calls so that it can report progress, stop and be saved."""

import time
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.random import Generator

from edgewise.kernels.structs import Vector, aligned
from edgewise.model.model import Model, assign_all, make_model
from edgewise.model.spec import Spec
from edgewise.sampling.adaptation.review import review_moves
from edgewise.sampling.gaussian.column_gibbs import GibbsState, advance_gibbs, make_gibbs_state
from edgewise.sampling.gaussian.focus import review_visits
from edgewise.sampling.gaussian.tableau_gibbs import TableauState, advance_tableau, make_tableau_state, suits_tableau
from edgewise.sampling.gaussian.twins import make_twins
from edgewise.sampling.graph_prior.odds import make_graph_prior
from edgewise.sampling.normaliser.tracking import Track, Tracker
from edgewise.sampling.run.draws import Draws, Evidence, is_time_to_review
from edgewise.sampling.run.iteration import State, advance, make_state
from edgewise.sampling.run.record import make_record
from edgewise.sampling.run.watch import StaleState, Watch

POWERS = {"pseudo": 1.0, "tempered": 0.5, "full": None}
CALL_SECONDS = 0.1
unwatched = Watch()


class Chain:
    def __init__(
        self,
        spec: Spec,
        sampler: str,
        likelihood: str,
        log_correction: Vector,
        rng: Generator,
        after: Draws | None = None,
    ) -> None:
        """It starts at the last draw of `after`, or else with no edges."""
        model = make_model(spec, POWERS[likelihood])
        graph_prior = make_graph_prior(spec, model.present, log_correction, rng)
        record = make_record(spec.layout, len(graph_prior.blocks.labels))
        if after is not None:
            _move_to_last(after, model)
        self.state: State | GibbsState | TableauState
        if sampler == "gibbs":
            make = make_tableau_state if suits_tableau(spec) else make_gibbs_state
            self.state = make(spec, model, graph_prior, record, rng)
        else:
            twins = make_twins(spec, model.prior)
            self.state = make_state(model, graph_prior, twins, record, rng, nuts=sampler == "nuts")
        self.evidence = Evidence(np.zeros_like(record.masses))
        self.trackers: list[Tracker] = []
        self.drawn = 0
        self.pace = np.inf  # seconds an iteration; it sizes the calls, which changes no draw
        self._resizable = {
            path for path, own in self.snapshot().items() if isinstance(own, np.ndarray) and not own.size
        }

    def follow(self, tracks: Sequence[Track]) -> None:
        """From here on, keep each group's simulated normaliser right by its track."""
        groups = self.state.model.groups
        self.trackers = [Tracker(track, groups[index], self.state.rng) for index, track in enumerate(tracks)]

    def run(self, iterations: int, watch: Watch = unwatched) -> Draws:
        """Take draws that count for nothing, as in warm-up."""
        parts = [Draws.take(self.state.record)]
        while iterations > 0:
            parts.append(self._call(iterations))
            watch.advance(len(parts[-1]))
            iterations -= len(parts[-1])
        return Draws.join(parts)

    def sample(self, draws: int) -> Draws:
        parts, goal = [], self.drawn + draws
        while self.drawn < goal:
            batch_end = (len(self.evidence.batches) + 1) * self.evidence.batch_size
            parts.append(self._call(min(goal, batch_end) - self.drawn))
            self.drawn += len(parts[-1])
            if self.drawn == batch_end:
                self.evidence.close_batch(self.state.record)
                if is_time_to_review(self.drawn):
                    self._review()
        return Draws.join(parts)

    def _review(self) -> None:
        if isinstance(self.state, TableauState):
            review_visits(self.state.focus, self.evidence.batches, self.drawn)
        elif isinstance(self.state, State):
            review_moves(self.state, self.evidence.batches, self.drawn)

    def forget(self) -> Vector:
        """Clear the tallies, and return the inclusion that they held."""
        record = self.state.record
        inclusion = record.masses[:, 1] / np.maximum(record.masses.sum(axis=1), 1e-300)
        record.masses[:] = record.weight_sums[:] = 0
        return inclusion

    def _call(self, iterations: int) -> Draws:
        iterations = min(
            iterations, max(int(CALL_SECONDS / self.pace), 1), *(own.draws_to_probe for own in self.trackers)
        )
        started = time.perf_counter()
        if isinstance(self.state, TableauState):
            advance_tableau(self.state, iterations)
        elif isinstance(self.state, GibbsState):
            advance_gibbs(self.state, iterations)
        else:
            advance(self.state, iterations)
        draws = Draws.take(self.state.record)
        for tracker in self.trackers:
            tracker.follow(len(draws))
        self.pace = max(time.perf_counter() - started, 1e-6) / len(draws)
        return draws

    def snapshot(self) -> dict[str, Any]:
        """All that a new chain for the same posterior needs to carry on from here. The arrays are not copies."""
        fields = {path: getattr(owner, name) for path, owner, name in self.state.saved_fields()}
        tracks = [dict(vars(tracker.track)) for tracker in self.trackers]
        return fields | {"rng": self.state.rng.bit_generator.state, "tracks": tracks}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Only an array that starts empty, to be sized in warm-up, may have another shape."""
        own = self.snapshot()
        if snapshot.keys() != own.keys() or not all(
            _fits(own[path], snapshot[path], path in self._resizable) for path in own
        ):
            raise StaleState
        for path, owner, name in self.state.saved_fields():
            if isinstance(own[path], np.ndarray) and path not in self._resizable:
                own[path][...] = snapshot[path]  # in place, since structs share arrays
            else:
                setattr(owner, name, aligned(snapshot[path]) if isinstance(own[path], np.ndarray) else snapshot[path])
        self.state.rng.bit_generator.state = snapshot["rng"]
        self.follow([Track(**deepcopy(own)) for own in snapshot["tracks"]])
        assign_all(self.state.model, self.state.model.parameters)


def _fits(own: Any, saved: Any, resizable: bool) -> bool:
    if not isinstance(own, np.ndarray) or not isinstance(saved, np.ndarray):
        return type(own) is type(saved)
    return own.dtype == saved.dtype and (own.shape == saved.shape or (resizable and own.ndim == saved.ndim))


def _move_to_last(draws: Draws, model: Model) -> None:
    u, v = np.transpose(np.triu_indices(len(model.present), 1))[draws.pairs[len(draws.pairs) - draws.counts[-1] :]].T
    model.present[:] = 0
    model.present[u, v] = model.present[v, u] = 1
    assign_all(model, draws.parameters([len(draws) - 1], model.layout)[0])
