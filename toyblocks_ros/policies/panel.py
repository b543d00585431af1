"""Several policies behind the one policy server. Each goal names the one that is to pursue it."""

from collections.abc import Sequence

from toyblocks_ros.graph import topics
from toyblocks_ros.graph.node import Mail, Node


class Panel:
    """The others go on hearing the rig, but no goal. Only an oracle hears the truth."""

    def __init__(self, nodes: Sequence[Node], oracles: Sequence[bool]) -> None:
        self._nodes, self._oracles, self._chosen = nodes, oracles, 0

    def tick(self, now: int, inbox: Mail) -> Mail:
        for goal in inbox.get(topics.GOAL):
            self._chosen = goal.policy if goal.word else self._chosen
        outboxes = []
        for index, (node, oracle) in enumerate(zip(self._nodes, self._oracles, strict=True)):
            own = Mail()
            for topic, message in inbox:
                if {topics.GOAL: index == self._chosen, topics.TRUTH: oracle}.get(topic, True):
                    own.put(topic, message)
            outboxes.append(node.tick(now, own))
        return outboxes[self._chosen]

    def close(self, cause: str) -> None:
        for node in self._nodes:
            node.close(cause)
