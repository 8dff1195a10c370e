"""One MuJoCo model from a scene's props, the table, the robot and its sensors."""

import mujoco
import numpy as np

from rate_core.task import Task
from rate_sim.arm import add_arm
from rate_sim.cameras import add_cameras
from rate_sim.gel import add_pads
from rate_sim.hardware import Hardware

# Contacts give by some hundredths of a millimetre, so that the gel's springs are the only give that shows. They begin
# softly, since a sliding contact in MuJoCo lifts off by a few micrometres and would otherwise chatter.
_SOLREF, _SOLIMP = (0.004, 1), (0.85, 0.995, 0.00015, 0.5, 2)


def build_model(spec: mujoco.MjSpec, hardware: Hardware, task: Task, timestep: float) -> mujoco.MjModel:
    """Add to `spec`, which holds the props, and compile it."""
    spec.option.timestep = timestep
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # An exact friction cone that is stiffer than the normal keeps a held object from creeping out of the pads.
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 1000 if hardware.collisions else 30
    quality = spec.visual.quality
    quality.shadowsize, quality.numslices, quality.numstacks, quality.numquads = 0, 12, 4, 1
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [0.45] * 3, [0.35] * 3
    spec.visual.headlight.specular = [0] * 3
    spec.stat.extent = 1.0  # the clipping planes are multiples of this, so the nearest is at 1 cm
    spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=(-0.2, -0.4, -1), diffuse=[0.4] * 3)
    table = spec.worldbody.add_geom(name="table", size=(5, 5, 0.01), friction=(0, 0, 0), rgba=(0.62, 0.56, 0.48, 1))
    if hardware.collisions:
        table.type = mujoco.mjtGeom.mjGEOM_PLANE
    else:
        table.type, table.pos = mujoco.mjtGeom.mjGEOM_BOX, (0, 0, -0.01)
    pad_m = np.divide(task.rendering.pad_mm, 1000)
    add_arm(spec, task.require_robot(), hardware.gripper, pad_m)
    add_pads(spec, hardware, pad_m)
    add_cameras(spec, hardware)
    for geom in spec.geoms:
        geom.solref, geom.solimp = _SOLREF, _SOLIMP
        if not hardware.collisions:
            geom.contype = geom.conaffinity = 0
    return spec.compile()
