"""Two policies' trials as pairs, in the order in which they were to run."""

from toyblocks_ros.graph.verdict import Verdict
from toyblocks_ros.trials.setup import Setup
from toyblocks_ros.trials.statistics import Duel


def duel(setup: Setup, verdicts: list[Verdict]) -> Duel:
    """A pair counts once both its trials are a success or a failure."""
    outcomes = {
        (each.scene, each.repeat, each.policy): each.success
        for each in verdicts
        if each.success is not None and not each.rehearsal
    }
    rounds = [(trial.scene, trial.repeat) for trial in setup.trials if trial.slot == 0]
    pairs = ((outcomes.get((*each, 0)), outcomes.get((*each, 1))) for each in rounds)
    return Duel.of((one, other) for one, other in pairs if one is not None and other is not None)
