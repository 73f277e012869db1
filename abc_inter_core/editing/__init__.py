"""Editors' timelines, through OpenTimelineIO, which is imported only when one is baked."""

from .bake import Baked, bake

__all__ = ["Baked", "bake"]
