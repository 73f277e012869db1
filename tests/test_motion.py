import cmath

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from abc_inter_core.motion import joint
from abc_inter_core.motion.bezier import control_points, curvature_through, displacement, opposite
from abc_inter_core.motion.multi_frame import LONE_CAP, Neighbour, curvature

values = st.floats(-20, 20, width=32)
gaps = st.floats(0.25, 4)


def field(*xs):
    return torch.tensor(xs, dtype=torch.float32).view(-1, 1, 1, 1).expand(-1, 2, 3, 3)


def neighbour(outwards, gap=1):
    return Neighbour(field(outwards, -outwards), gap)


@given(values, values, gaps, gaps, st.floats(0, 1))
def test_steady_acceleration_is_followed_exactly_at_any_spacing(speed, half, before, after, t):
    def x(time):
        return speed * time + half * time * time

    flow = field(x(1), -x(1))
    earlier, later = (
        neighbour(x(-before), before),
        neighbour(x(1 + after) - x(1), after),
    )
    points = control_points(flow, curvature(flow, 8, earlier, later))
    torch.testing.assert_close(displacement(flow, points, t)[:1], field(x(t)), atol=1e-3, rtol=0)
    back = displacement(flow, points, 1 - t)[1:]
    torch.testing.assert_close(back, field(x(t) - x(1)), atol=1e-3, rtol=0)


def test_shake_stays_straight():
    bend = curvature(field(4, -4), 8, neighbour(4), neighbour(-4))
    assert not bend.any()


@given(values, values)
def test_one_neighbour_is_capped(own, outward):
    flow = field(own, -own)
    bend = curvature(flow, 8, neighbour(outward), None)
    assert bend.abs().max() <= LONE_CAP * abs(own) + 1e-4


def test_no_motion_gives_finite_gradients():
    flow = torch.zeros(2, 2, 3, 3, requires_grad=True)
    curvature(flow, 8, neighbour(0), neighbour(0)).sum().backward()
    assert flow.grad.isfinite().all()


@given(values, values, st.floats(0.1, 0.9))
def test_a_path_can_be_bent_through_any_point(end, waypoint, s):
    flow, s = field(end), torch.tensor(s)
    points = control_points(flow, curvature_through(flow, field(waypoint), s))
    torch.testing.assert_close(displacement(flow, points, s), field(waypoint), atol=1e-3, rtol=0)


@given(
    st.floats(4, 20), st.floats(-0.2, 0.2), st.sampled_from([0.5, 1, 2]), st.sampled_from([4, 8])
)
def test_joint_follows_steady_acceleration_at_any_spacing(speed, share, gap, stride):
    def x(time):
        return speed * (time + share * time * time)

    sides = neighbour(x(-gap), gap), neighbour(x(2) - x(1))
    bend = joint.curvature(field(x(1), -x(1)), stride, *sides)
    assert (bend - speed * share).abs().max() <= 0.35 * abs(speed * share) + 0.03 * speed


@pytest.mark.parametrize("angle", [-0.25, 0.1])
def test_one_pair_is_enough_to_bend_the_paths_of_a_turn(angle):
    places = (torch.arange(20) - 9.5) * 16
    places = places + 1j * places[:, None]

    def turned(share):
        moves = [places * cmath.exp(1j * sign * share * angle) - places for sign in (1, -1)]
        return torch.view_as_real(torch.stack(moves)).permute(0, 3, 1, 2)

    true = curvature_through(turned(1), turned(0.5), torch.tensor(0.5))
    assert (joint.curvature(turned(1), 16, None, None) - true).norm() < 0.8 * true.norm()


@given(
    st.integers(0, 99), st.booleans(), st.booleans(), st.sampled_from([(1, 1), (5, 9), (3, 300)])
)
def test_joint_is_the_same_backwards_and_turned_and_rests_without_motion(seed, a, b, size):
    flows = 5 * torch.randn(3, 2, 2, *size, generator=torch.manual_seed(seed))

    def bend(flow, *outer, given=(a, b)):
        sides = (Neighbour(x, 1) if there else None for x, there in zip(outer, given, strict=True))
        return joint.curvature(flow, 8, *sides)

    backwards = bend(opposite(flows[0]), flows[2], flows[1], given=(b, a))
    torch.testing.assert_close(opposite(backwards), bend(*flows), atol=1e-4, rtol=0)
    assert not bend(*0 * flows).any()
    even = flows.mean((3, 4), True).expand_as(flows)
    torch.testing.assert_close(bend(*even.flip(2)), bend(*even).flip(1), atol=1e-3, rtol=0)
