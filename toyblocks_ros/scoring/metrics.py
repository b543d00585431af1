"""MultiNet's offline metrics. Where its text and its code differ, docs/scoring.md says which."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from toyblocks_ros.arrays import Array


class Spread(BaseModel):
    """Of one error a step. All but the mean are undefined for some inputs."""

    mean: float
    normalised: float | None
    quantile_filtered: float | None
    max_relative: float | None

    @classmethod
    def of(cls, errors: Array) -> "Spread":
        low, high, middle = np.percentile(errors, (5, 95, 50))
        return cls(
            mean=errors.mean(),
            normalised=_normalised(errors),
            quantile_filtered=_normalised(errors[(low <= errors) & (errors <= high)]),
            max_relative=errors.max() / middle if middle > 1e-12 else None,
        )


def _normalised(errors: Array) -> float | None:
    varies = len(errors) and np.ptp(errors)
    return float((errors - errors.min()).mean() / np.ptp(errors)) if varies else None


class Continuous(BaseModel):
    steps: int
    mae: Spread
    mse: Spread
    invalid_percent: float

    @classmethod
    def of(cls, errors: Array, ranges: Array) -> "Continuous":
        """`errors` is (steps, dimensions). A row that is not finite errs by the whole `ranges`."""
        valid = np.isfinite(errors).all(axis=1, keepdims=True)
        errors = np.where(valid, np.abs(errors), ranges)
        return cls(
            steps=len(errors),
            mae=Spread.of(errors.mean(axis=1)),
            mse=Spread.of((errors**2).mean(axis=1)),
            invalid_percent=100 * (~valid).mean(),
        )


def cosine(first: Array, second: Array) -> float | None:
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.vdot(first, second) / lengths) if lengths > 1e-12 else None


def brier_mae(probabilities: Array, truths: Sequence[int]) -> float:
    """A row that is not finite errs by 2, the most there is."""
    errors = np.abs(probabilities - np.eye(probabilities.shape[1])[list(truths)]).sum(axis=1)
    return float(np.nan_to_num(errors, nan=2).mean())


class Scores(BaseModel):
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, right: int, predicted: int, true: int) -> "Scores":
        precision, recall = right / (predicted or 1), right / (true or 1)
        f1 = 2 * precision * recall / (precision + recall or 1)
        return cls(precision=precision, recall=recall, f1=f1)


class Discrete(BaseModel):
    """The two kinds of `collapse` are the shares of the commonest prediction and truth."""

    steps: int
    classes: dict[str, Scores]
    macro: Scores
    micro: Scores
    brier_mae: float
    invalid_percent: float
    collapse: float
    truth_collapse: float

    @classmethod
    def of(cls, truths: Sequence[str], predictions: Sequence[str | None]) -> "Discrete":
        """None is an invalid prediction. The classes are those that either side names."""
        true, predicted, steps = Counter(truths), Counter(predictions), len(truths)
        right = Counter(a for a, b in zip(truths, predictions, strict=True) if a == b)
        names = sorted({*truths, *filter(None, predictions)})
        classes = {name: Scores.of(right[name], predicted[name], true[name]) for name in names}
        means = np.mean([list(dict(each).values()) for each in classes.values()], axis=0)
        certain = [[guess == name if guess else np.nan for name in names] for guess in predictions]
        return cls(
            steps=steps,
            classes=classes,
            macro=Scores(**dict(zip(Scores.model_fields, means, strict=True))),
            micro=Scores.of(right.total(), steps, steps),
            brier_mae=brier_mae(np.array(certain, float), [names.index(each) for each in truths]),
            invalid_percent=100 * predicted[None] / steps,
            collapse=max(predicted.values()) / steps,
            truth_collapse=max(true.values()) / steps,
        )
