"""ABC-Inter: video frame interpolation along Bézier paths."""

from .editing import Baked, bake
from .errors import InterpolationError
from .folders import interpolate_folder
from .frames import Interpolated, interpolate, interpolate_clip
from .jobs.plan import Written
from .models import Model, load_model
from .steps import Flow, Motion, estimate_flow, fit_motion, interpolate_at, retime
from .transitions import transition
from .version import VERSION
from .video import export_motion, interpolate_video, transition_video
from .views import view_motion

__version__ = VERSION
__all__ = [
    "Baked",
    "Flow",
    "Interpolated",
    "InterpolationError",
    "Model",
    "Motion",
    "Written",
    "bake",
    "estimate_flow",
    "export_motion",
    "fit_motion",
    "interpolate",
    "interpolate_at",
    "interpolate_clip",
    "interpolate_folder",
    "interpolate_video",
    "load_model",
    "retime",
    "transition",
    "transition_video",
    "view_motion",
]
