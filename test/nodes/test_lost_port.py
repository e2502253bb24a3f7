from pathlib import Path

import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from support.ros import Graph

from leafsev_ros.nodes.shared_memory import lost_port, own_ports

CAMERA = "detector: camera"


def test_a_detector_that_no_new_camera_can_reach_says_why_and_exits_to_be_restarted(tmp_path):
    with Graph(tmp_path) as graph:
        detector = graph.start("detector")
        graph.wait_for_status(CAMERA, DiagnosticStatus.ERROR, "no publisher")
        process = Path(f"/proc/{detector.process.pid}")
        assert lost_port(process) is None
        port = max(own_ports(process), key=len)  # the other, from 7000, only serves the ROS graph
        Path(port).unlink()

        graph.start("soak_camera", reliable=False)
        graph.wait_for(lambda: detector.process.poll() is not None)
        assert detector.process.returncode == 1
        assert f"{port} was deleted" in detector.output()

        graph.start("detector")
        graph.wait_for_status(CAMERA, DiagnosticStatus.OK, "frames arrive")
