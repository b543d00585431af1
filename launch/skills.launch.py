"""Skill trials. Takes the arguments of `toyblocks skill`, as `name:=value`."""

from toyblocks_ros.nodes.launching import skills_description


def generate_launch_description():
    return skills_description()
