"""Replay a log or a run, named by `log:=`. Takes the options of `toyblocks replay` too."""

from toyblocks_ros.nodes.launching import replay_description


def generate_launch_description():
    return replay_description()
