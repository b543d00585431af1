"""Servers on loopback that stand in for learned policies, in their protocols."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from toyblocks_ros.motion.paths import targets_for, trace
from toyblocks_ros.motion.poses import pose_at
from toyblocks_ros.policies.view import training_mount
from toyblocks_ros.policies.wire.packing import pack, unpack
from toyblocks_ros.robot import fr3
from toyblocks_ros.robot.kinematics import Kinematics
from toyblocks_ros.robot.rig import upstream_intrinsics
from toyblocks_ros.world.optics import View

FRONT = View(upstream_intrinsics("front", 640), training_mount("front").pose)
UPSTREAM = {
    "policy_class": "ManiFlowMultiModalPolicy",
    "has_action_stats": True,
    "action_mode": "absolute",
    "obs_keys": ["agent_pos", "front_rgb", "gripper_rgb"],
    "language_mode": "action_only",
    "state_dim": 9,
    "action_dim8": "play_mode",
}
TABLE, EDGE = 0.01, 0.04


@contextmanager
def running(server):
    thread = threading.Thread(target=server.serve_forever)
    thread.start()
    try:
        yield
    finally:
        server.shutdown()
        thread.join()


@contextmanager
def openpi(answer, metadata=UPSTREAM):
    """The URL of a server. `answer` gives a reply, or raw bytes or text; None drops the line."""

    def converse(connection):
        with suppress(ConnectionClosed):
            greeting = metadata() if callable(metadata) else metadata
            connection.send(pack(greeting) if isinstance(greeting, dict) else greeting)
            for data in connection:
                if (reply := answer(unpack(data))) is None:
                    connection.socket.shutdown(socket.SHUT_RDWR)
                connection.send(pack(reply) if isinstance(reply, dict) else reply or "")

    with (
        serve(converse, "127.0.0.1", 0, max_size=None, compression=None) as server,
        running(server),
    ):
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


@contextmanager
def http(answer):
    """The URL of a server. `answer` takes a path and a body, and gives the reply's JSON text."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = answer(self.path, body.decode()).encode()
            with suppress(OSError):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(reply)

        do_GET = do_POST  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, running(server):
        yield f"http://127.0.0.1:{server.server_port}"


@contextmanager
def chat(reply_to):
    """An OpenAI-compatible endpoint. `reply_to` takes the question and the image's URL."""

    def answer(path, body):
        if path == "/v1/models":
            return json.dumps({"data": [{"id": "molmo"}]})
        image, text = json.loads(body)["messages"][0]["content"]
        content = reply_to(text["text"], image["image_url"]["url"])
        return json.dumps({"choices": [{"message": {"content": content}}]})

    with http(answer) as url:
        yield f"{url}/v1"


def tag(label, place, skill):
    """A step in Molmo's grammar, with the point 5 pixels low as in its training."""
    u, v = FRONT.project(np.array(place))
    return (
        f'{label} <points coords="1 1 {u / 0.64:.0f} {(v + 5) / 0.36:.0f}">{label}</points> {skill}'
    )


def holding_still(request, rows=25, mode=1):
    state = request["agent_pos"][0, 0]
    return {"actions": np.tile(np.array([*state[:7], 1, mode], np.float32), (rows, 1, 1))}


class PickAndPlace:
    """A scripted policy that has ManiFlow's inputs and outputs, but does not look at the images.

    Like a learned one, it has no clock: it tells how far a skill has come from the state alone,
    and no two of its chunks quite agree. It takes the blocks that it has not moved to stand on the
    table, and grasps them all along the base's axes.
    """

    def __init__(self, scatter=0.002):
        self.kinematics, self.scatter = Kinematics(), scatter
        self.skill, self.placed, self.rng = None, [], np.random.default_rng(0)

    def __call__(self, request):
        if "__episode_seed__" in request:
            self.skill, self.placed = None, []
            self.rng = np.random.default_rng(request["__episode_seed__"])
        state, heat = request["agent_pos"][0, 0], request["target_heatmap"][0, 0, 0] ** 4
        middle = [heat.sum(axis) @ np.arange(224) / heat.sum() for axis in (0, 1)]
        skill = request["task_name"][0], *np.round(np.multiply(middle, (640, 360)) / 224, 1)
        if skill != self.skill:
            self.skill, self.at = skill, 0
            self.plan(state[:7], skill[0], np.array(skill[1:]))
        window = np.arange(self.at, min(self.at + 55, len(self.states)))
        gaps = np.linalg.norm(self.states[window] - [*state[:7], min(state[7], 0.4)], axis=1)
        self.at = window[gaps < gaps.min() + 1e-4][-1]
        ahead = np.arange(self.at, self.at + request.get("steps", 25))
        actions = self.actions[ahead.clip(max=len(self.actions) - 1)]
        actions[:, :7] += self.rng.normal(0, self.scatter, 7)
        return {"actions": actions[:, None].astype(np.float32)}

    def plan(self, joints, instruction, point):
        seen = [each for each in self.placed if np.abs(FRONT.project(each) - point).max() < 9]
        place = seen[-1] if seen else FRONT.on_plane(point, TABLE + EDGE / 2)
        if instruction == "pick":
            self.placed = [each for each in self.placed if each is not place]
        else:
            on_table = FRONT.on_plane(point, TABLE) + (0, 0, EDGE / 2)
            place = place + (0, 0, EDGE) if instruction == "place" else on_table
            self.placed.append(place)
        start = pose_at(self.kinematics, joints)
        low = np.array([*place + (0, 0, 0.008 if instruction == "pick" else 0.011), 0, 0, 0])
        high = np.array([*place[:2], 0.22, 0, 0, 0])
        down = targets_for(trace(self.kinematics, joints, np.array([start, high, low]), 0.4))
        up = targets_for(trace(self.kinematics, down[-1], np.array([low, high]), 0))
        arm = np.vstack([down, [down[-1]] * 16, up, [up[-1]] * 2])
        acted = np.arange(len(arm)) - len(down) - 4
        closed = (acted >= 0) == (instruction == "pick")
        mode = np.where(acted < 12, 1, 0)
        mode[-1] = -1
        self.actions = np.column_stack([arm, np.where(closed, -1, 1), mode])
        lagging = [joints]
        for target in arm[:-1]:
            lagging.append(lagging[-1] + (target - lagging[-1]) * fr3.DT / 0.14)
        stroke = (acted / 9).clip(0, 1)
        self.states = np.column_stack([lagging, 0.4 * (stroke if closed[-1] else 1 - stroke)])
