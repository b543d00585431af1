"""`toyblocks identify` on real Franka logs: each episode is predicted by a fit to the other six."""

import os
import tempfile
from pathlib import Path

import numpy as np

from toyblocks_ros.identification.identify import identify
from toyblocks_ros.identification.joint_logs import read_joint_log

logs = sorted(Path(os.environ["TOYBLOCKS_TEST_DATA"], "droid-joint-logs").glob("episode_*.csv"))
with tempfile.TemporaryDirectory() as folder:
    fits = [identify(logs, [log], Path(folder, f"{log.stem}.yaml")) for log in logs]
samples = [len(read_joint_log(log).times) for log in logs]
errors = 1000 * np.array([(fit.held_out_rms, fit.nominal_rms) for fit in fits])
print("Held out, in mrad:", *errors[:, 0].round(1))
pooled = np.sqrt(np.average(errors**2, axis=0, weights=samples))
print("Pooled: {:.2f} mrad, and {:.2f} with the nominal twin".format(*pooled))
