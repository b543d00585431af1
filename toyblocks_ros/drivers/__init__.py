"""The real devices, behind the protocols of `robot.devices`. Each imports its SDK when opened."""
