"""What a practice run leaves: two cards that differ only in their descriptions."""

import shlex

import yaml

from toyblocks_ros import outputs
from toyblocks_ros.policies.agent.settings import LEARNED
from toyblocks_ros.trials.run import Run


def write_cards(run: Run) -> str:
    """Returns what to do next."""
    if not (run.folder / LEARNED).exists():
        return "The agent rewrote no description."
    card = run.setup.policy
    api = card.agent.api if card.agent and card.agent.api != "mcp" else None
    paths = {"default": run.folder / "shipped.yaml", LEARNED: run.folder / "learned.yaml"}
    for descriptions, path in paths.items():
        other = card.with_agent(api=api, practice=False, descriptions=descriptions)
        text = yaml.safe_dump(other.model_dump(mode="json", exclude_none=True), sort_keys=False)
        outputs.put(path, text.encode())
    both = " ".join(f"--policy {shlex.quote(str(path))}" for path in paths.values())
    return (
        f"The learned descriptions are in {run.folder / LEARNED}. "
        f"Test them blind, on other scenes: toyblocks spell {both} --scenes FILE"
    )
