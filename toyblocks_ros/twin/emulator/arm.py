"""The twin's arm behind libfranka's protocol, with the reflexes that franky-sim lacks.

This reaches into franky-sim's private attributes, which is why its version is pinned.
"""

import random
import select
import socket
import struct
from typing import Any

import numpy as np
from franky_sim import franka_robot_protocol as protocol
from franky_sim import franka_server
from franky_sim.franka_robot_server import FrankaRobotServer
from franky_sim.franka_robot_state import FrankaRobotState

from toyblocks_ros.arrays import Array
from toyblocks_ros.robot import fr3
from toyblocks_ros.twin.emulator.link import Link
from toyblocks_ros.twin.physics import Physics

PAYLOAD = 1.1
# Places in libfranka's list of errors.
_JOINT_SPEED, _JOINT_REFLEX, _CARTESIAN_REFLEX, _COMMUNICATION = 3, 6, 7, 25
_ERROR_COUNT = 41
_LOST_PACKETS = 20
_PATIENCE = 0.05  # Wall seconds that a step waits for its command.
_SMOOTHING = 0.05  # Of the force estimate, each millisecond.
_PUSH = 65.0  # Newtons: over the guard's usual limit, and under the reflex.
_HOLD_STIFFNESS, _HOLD_DAMPING = 10 * fr3.STIFFNESS, 4 * fr3.DAMPING


class _Body:
    """What franky-sim's server asks of a robot. The twin's arm needs no gravity compensation."""

    has_gripper = False

    def __init__(self, physics: Physics) -> None:
        self.physics, self.desired = physics, np.zeros(7)

    def _set_server(self, server: object) -> None:
        pass

    @property
    def state(self) -> FrankaRobotState:
        position = tuple(self.physics.arm.read()[0])
        return FrankaRobotState(q=position, q_d=position)

    inner_state = state

    def torque_control(self, torques: Array, has_new_command: bool = True) -> None:
        self.desired = torques
        self.physics.data.qfrc_applied[:7] = torques.clip(-fr3.MAX_TORQUE, fr3.MAX_TORQUE)

    def joint_position_control(self, target: Array, has_new_command: bool = True) -> None:
        position, velocity = self.physics.arm.read()
        self.torque_control(_HOLD_STIFFNESS * (target - position) - _HOLD_DAMPING * velocity)
        self.desired = np.zeros(7)


class _Connect(franka_server.ConnectCommand):  # type: ignore[misc]
    def handle(self, server: "ArmServer", command_type_struct: str = "I") -> None:
        if not server.link.injected("wrong_version"):
            super().handle(server, command_type_struct)
            return
        header = franka_server.MessageHeader(self.command_type, self.command_id, 8)
        refusal = struct.pack("<BH5x", franka_server.ConnectStatus.kIncompatibleLibraryVersion, 9)
        self.client_socket.sendall(header.to_bytes() + refusal)


class _SetThresholds(protocol.SetCollisionBehaviorCommand):  # type: ignore[misc]
    def handle(self, server: "ArmServer") -> None:
        server.max_torque = np.array(self.upper_torque_thresholds_nominal)
        server.max_force = np.array(self.upper_force_thresholds_nominal[:3])
        super().handle(server)


class _Recover(protocol.AutomaticErrorRecoveryCommand):  # type: ignore[misc]
    def handle(self, server: "ArmServer") -> None:
        # As on a real robot, a request with nothing to clear is kept for the next reflex.
        server.recovery_pending, server.error = server.error is None, None
        super().handle(server)


class ArmServer(FrankaRobotServer):  # type: ignore[misc]
    link: Link

    def __init__(self, physics: Physics) -> None:
        addresses = (
            f"127.{'.'.join(str(random.randint(1, 254)) for _ in range(3))}" for _ in range(99)
        )
        self._physics, self._body = physics, _Body(physics)
        super().__init__(self._body, addresses)
        self._FrankaServer__command_class_map.update({
            franka_server.Command.kConnect: _Connect,
            protocol.RobotCommand.kSetCollisionBehavior: _SetThresholds,
            protocol.RobotCommand.kAutomaticErrorRecovery: _Recover,
        })  # fmt: skip
        self.error: int | None = None
        self.recovery_pending = False
        self.max_torque, self.max_force = np.full(7, 20.0), np.full(3, 20.0)
        self._torque, self._force = np.zeros(7), np.zeros(3)
        self._commanded, self._missed = False, 0
        self.init()

    def before_step(self) -> None:
        """Take the client's command. During a motion, wait for it, so that load only slows time."""
        if self.link.injected("arm_link_lost"):
            self._missed += 1
            self._post_process_commands()
        else:
            self._commanded &= bool(self.current_motion_id)
            if self._commanded:
                arrived = select.select([self._FrankaServer__udp_socket], [], [], _PATIENCE)[0]
                self._missed = 0 if arrived else self._missed + 1
            self.process_commands()

    def after_step(self) -> None:
        torque, force = self._physics.contact_load()
        self._torque += _SMOOTHING * (torque - self._torque)
        self._force += _SMOOTHING * (
            force + _PUSH * self.link.injected("push") * np.eye(3)[2] - self._force
        )
        if self.current_motion_id and self._commanded:
            self._check_reflexes()
        if not self.link.injected("arm_link_lost"):
            self.send_state()

    def guide(self, joints: Array) -> None:
        """Put an idle arm somewhere, as a hand would."""
        if not self.current_motion_id:
            self._physics.data.qpos[:7], self._physics.data.qvel[:7] = joints, 0
            self.stop_motion(False)

    @property
    def robot_state(self) -> FrankaRobotState:
        position, velocity = self._physics.arm.read()
        errors = tuple(index == self.error for index in range(_ERROR_COUNT))
        mode, controller = protocol.RobotMode.kIdle, protocol.StateControllerMode.kOther
        generator = protocol.StateMotionGeneratorMode.kIdle
        if self.current_motion_id:
            mode, controller = (
                protocol.RobotMode.kMove,
                protocol.StateControllerMode.kExternalController,
            )
            generator = protocol.StateMotionGeneratorMode.kNone
        elif self.link.injected("user_stop"):
            mode = protocol.RobotMode.kUserStopped
        elif self.error is not None:
            mode = protocol.RobotMode.kReflex
        return FrankaRobotState(
            q=position.tolist(),
            q_d=position.tolist(),
            dq=velocity.tolist(),
            tau_J_d=self._body.desired.tolist(),
            tau_ext_hat_filtered=self._torque.tolist(),
            O_F_ext_hat_K=(*self._force.tolist(), 0, 0, 0),
            m_ee=PAYLOAD,
            F_x_Cee=(0, 0, 0.047),
            control_command_success_rate=1.0,
            reflex_reason=errors,
            robot_mode=mode,
            controller_mode=controller,
            motion_generator_mode=generator,
        )

    def _check_reflexes(self) -> None:
        if self.link.injected("user_stop"):
            self._abort(None, protocol.MoveStatus.kEmergencyAborted)
        elif self._missed >= _LOST_PACKETS:
            self._abort(_COMMUNICATION)
        elif self.link.injected("reflex") or (np.abs(self._force) > self.max_force).any():
            self.link.inject("reflex", 0)
            self._abort(_CARTESIAN_REFLEX)
        elif (np.abs(self._torque) > self.max_torque).any():
            self._abort(_JOINT_REFLEX)
        elif (np.abs(self._physics.arm.read()[1]) > fr3.MAX_SPEED).any():
            self._abort(_JOINT_SPEED)

    def _abort(self, error: int | None, status: Any = protocol.MoveStatus.kReflexAborted) -> None:
        motion = self.current_motion_id
        self.stop_motion(False)
        self.reset_current_motion_id()
        self.error, self._missed = None if self.recovery_pending else error, 0
        self.recovery_pending = False
        protocol.BaseCommand.send_response(
            self._tcp_socket, protocol.RobotCommand.kMove, motion, status
        )

    def _handle_udp_command(self, command_data: bytes) -> None:
        self._commanded = True
        super()._handle_udp_command(command_data)

    def _setup_udp_connection(self, network_udp_port: int) -> None:
        """franky-sim would bind every interface."""
        udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        udp.bind((self.hostname, 0))
        udp.setblocking(False)
        self._FrankaServer__client_udp_port, self._FrankaServer__udp_socket = network_udp_port, udp
        self._FrankaServer__udp_receiver = franka_server.NonBlockingReceiver(udp)
