"""A report's claims in words, for the terminal and the page alike."""

from toyblocks_ros.report.comparisons import Comparison, Powered, Ranking
from toyblocks_ros.report.rates import Figures, Shift
from toyblocks_ros.trials.statistics import Rate


def span(interval: tuple[float, float]) -> str:
    return "{:.1%} to {:.1%}".format(*interval)


def rate(each: Rate) -> str:
    if not each.trials:
        return "no counted trial"
    share = each.successes / each.trials
    return f"{each.successes} of {each.trials}, {share:.1%} ({span(each.interval)})"


def claim(each: Figures) -> str:
    text = f"{each.policy} on {each.world} ({each.source}): {rate(each)}{scenes(each)}."
    return " ".join([text, *each.notes])


def scenes(each: Figures) -> str:
    plural = "s" * (each.scenes > 1)
    return f", in {each.scenes} scene{plural}" if each.scenes < each.trials else ""


def points(share: float) -> str:
    return f"{100 * share:+.1f}".replace("-", "\N{MINUS SIGN}")


def gap(each: Comparison) -> str:
    low, high = map(points, each.interval)
    return f"{points(each.difference)} points ({low} to {high})"


def evidence(each: Comparison) -> str:
    """How they were paired, and what would decide."""
    text = "Not paired by scene."
    if pairs := each.pairing:
        counts = (
            f"The first did better in {pairs.only_first}, and the second in {pairs.only_second}"
        )
        if pairs.e_value is None:
            text = f"Paired on the {pairs.pairs} shared scenes. {counts} (p = {pairs.p_value:.2g})."
        else:
            test = f"e-value {pairs.e_value:.3g}; 20 decides"
            text = f"{pairs.pairs} blind pairs, with an interval that holds at any stop."
            text += f" {counts} ({test})."
    if each.more_trials:
        more = " and ".join(f"{n} of {name}" for name, n in each.more_trials.items() if n)
        text += f" If the rates hold, more trials would show them {each.would_be}: about {more}."
    return text


def comparison(each: Comparison) -> str:
    return f"{each.first} against {each.second}: {each.verdict}, {gap(each)}. {evidence(each)}"


def powered(each: Powered) -> str:
    return (
        f"With the {each.further_scenes} further scenes of {each.simulated}, the rate of "
        f"{each.real} is put at {each.rate:.1%} ({span(each.interval)}). This holds if those and "
        f"the {each.shared_scenes} shared scenes were drawn alike."
    )


def ranking(each: Ranking) -> str:
    r = "undefined" if each.pearson_r is None else f"{each.pearson_r:.2f}"
    return (
        f"How {each.simulator} ranks {len(each.policies)} policies, against a real arm: "
        f"MMRV {each.mmrv:.3f} (0 is best), Pearson's r {r}."
    )


def change(each: Shift) -> str:
    rates = [side.successes / side.trials for side in (each.shifted, each.in_region) if side.trials]
    low, high = map(points, each.interval)
    return f"{points(rates[0] - rates[1])} ({low} to {high})" if rates[1:] else "unknown"


def shift(group: Figures, each: Shift) -> str:
    return (
        f"{group.name}, {each.task}, {each.split}: in region {rate(each.in_region)}; "
        f"shifted {rate(each.shifted)}; change in points {change(each)}."
    )
