"""The MuJoCo stand-in for the arm, the gripper, the cameras and the table."""
