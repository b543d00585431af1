"""Spelling trials. Takes the arguments of `toyblocks spell`, as `name:=value`."""

from toyblocks_ros.nodes.launching import spell_description


def generate_launch_description():
    return spell_description()
