<?xml version="1.0"?>
<package format="3">
  <name>toyblocks_ros</name>
  <version>0.1.0</version>
  <description>Take a ToyBlocks manipulation policy from simulation to a Franka FR3</description>
  <maintainer email="maintainers@example.org">toyblocks_ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- The Python dependencies are in setup.py; scripts/setup installs them into .venv. -->
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rmw_fastrtps_cpp</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
