"""The device protocols, the arm's model and kinematics, the guard and the controller."""
