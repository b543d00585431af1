"""A calibration sweep. Takes the arguments of `toyblocks calibrate run`, as `name:=value`."""

from toyblocks_ros.nodes.launching import calibrate_description


def generate_launch_description():
    return calibrate_description()
