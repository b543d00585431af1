"""Logs as a real rig would leave them, made from a twin's."""

import json

from toyblocks_ros.graph import topics
from toyblocks_ros.trials.log import LogWriter, read_attachments, read_log

TRUTH = (topics.TRUTH, topics.LAY_OUT)


def rewritten(source, target, without=TRUTH, **changes):
    """A copy less some topics, the twin's settings and its audit. `changes` are run.json's."""
    attached = read_attachments(source)
    setup = json.loads(attached["run.json"])
    del setup["rig"]["twin"]
    target.parent.mkdir(exist_ok=True, parents=True)
    log = LogWriter(target, attached | {"run.json": json.dumps(setup | changes).encode()})
    for topic, message in read_log(source, [each for each in topics.ALL if each not in without]):
        if topic is topics.VERDICT:
            message = message.model_copy(update={"truth": None, "truth_cause": None})
        log.write(message.stamp, topic, message)
    log.close()
    return target
