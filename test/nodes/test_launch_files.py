"""These need a full ROS install, with this package built and sourced."""

import signal
import subprocess
from pathlib import Path

import psutil
import pytest

pytest.importorskip("launch_ros")  # not `launch`, for which this repository's folder would pass
pytest.importorskip("launch_pytest")

import launch_pytest
from ament_index_python import get_packages_with_prefixes
from diagnostic_msgs.msg import DiagnosticStatus
from launch.actions import IncludeLaunchDescription, RegisterEventHandler
from launch.event_handlers import OnProcessExit, OnProcessStart
from launch.launch_description_sources import get_launch_description_from_python_launch_file
from rcl_interfaces.srv import GetParameters
from support.ros import PATIENCE_S, Graph
from support.ros_camera import Camera, view

from launch import LaunchContext, LaunchDescription
from leafsev_msgs.msg import DetectionArray, SeverityArray, Timings
from leafsev_ros.loopback import PROFILE_VARIABLE
from leafsev_ros.perception.drawing import VideoWriter

if "leafsev_ros" not in get_packages_with_prefixes():
    pytest.skip("leafsev_ros is not in a sourced workspace", allow_module_level=True)

FOLDER = Path(__file__).parents[2] / "launch"
NODES = {"detector", "severity", "diagnostics", "overlay", "survey"}


class Processes:
    """What launch started, by executable, and how each last ended."""

    def __init__(self):
        self.pids, self.exits = {}, {}

    def around(self, file, **arguments):
        def started(event, _context):
            self.pids[event.process_name.split("-")[0]] = event.pid

        def exited(event, _context):
            self.exits[event.process_name.split("-")[0]] = event.returncode

        arguments = [(name, str(value)) for name, value in arguments.items()]
        return LaunchDescription(
            [
                RegisterEventHandler(OnProcessStart(on_start=started)),
                RegisterEventHandler(OnProcessExit(on_exit=exited)),
                IncludeLaunchDescription(str(FOLDER / file), launch_arguments=arguments),
                launch_pytest.actions.ReadyToTest(),
            ]
        )


@pytest.fixture
def graph(tmp_path, monkeypatch):
    with Graph(tmp_path) as graph:
        monkeypatch.delenv(PROFILE_VARIABLE)
        monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
        yield graph


@pytest.fixture
def processes():
    return Processes()


@launch_pytest.fixture
def robot(graph, processes, tmp_path):
    (tmp_path / "my.yaml").write_text("/**/detector:\n  ros__parameters:\n    confidence: 1.0\n")
    return processes.around(
        "robot.launch.py",
        namespace=graph.namespace,
        topic="front/image_color",
        odom_topic="wheels/odometry",
        params_file=tmp_path / "my.yaml",
        confidence=0.3,
        runtime="cpu",
        survey_directory=tmp_path / "row: #1",
    )


@launch_pytest.fixture
def replay(graph, processes, tmp_path):
    return processes.around(
        "replay.launch.py", namespace=graph.namespace, survey_directory=tmp_path / "surveys"
    )


@pytest.mark.launch(fixture=robot)
def test_the_robot_answers_respawns_and_exits_cleanly(graph, processes):
    grades = graph.collect(SeverityArray, "severity")
    camera = Camera(graph, "front/image_color")
    graph.wait_for(lambda: any(each.leaves for each in grades), camera.send)
    detector = psutil.Process(processes.pids["detector"])
    assert detector.environ()[PROFILE_VARIABLE].endswith("large_images_loopback.xml")

    detector.kill()
    graph.wait_for(lambda: processes.pids["detector"] != detector.pid)
    grades.clear()
    graph.wait_for(lambda: any(each.leaves for each in grades), camera.send)
    wait_for_every_node(graph)
    graph.wait_for(lambda: graph.node.count_subscribers(f"{graph.namespace}/wheels/odometry"))
    yield
    assert processes.exits == dict.fromkeys(NODES, 0)
    assert list((graph.folder / "row: #1").iterdir())


@pytest.mark.launch(fixture=replay)
def test_replay_answers_a_player_of_the_user_s_own_on_simulated_time(graph, processes):
    answers = graph.listen(DetectionArray, "detections")
    assert Camera(graph).ask(answers, stamp_ns=10**9).detections
    request = GetParameters.Request(names=["use_sim_time"])
    for node in NODES:
        assert graph.call(GetParameters, f"{node}/get_parameters", request).values[0].bool_value
    graph.wait_for_status("detector: camera", DiagnosticStatus.ERROR, "stopped")
    yield
    assert processes.exits == dict.fromkeys(NODES, 0)


def wait_for_every_node(graph):
    timings = graph.collect(Timings, "timings")
    graph.wait_for(lambda: {each.node for each in timings} == NODES)


def ros2_launch(*arguments):
    command = ["ros2", "launch", "leafsev_ros", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_ros2_launch_replays_every_frame_of_a_video_and_ends(graph, tmp_path):
    video = VideoWriter(tmp_path / "a row.mp4", fps=30)
    for number in range(10):
        video.write(view(number))
    video.close()
    answers = graph.collect(DetectionArray, "detections")
    launched = ros2_launch(
        "replay.launch.py",
        f"source:={tmp_path / 'a row.mp4'}",
        f"namespace:={graph.namespace}",
        "lockstep:=true",
        "without:=survey,overlay",
    )
    try:
        graph.wait_for(lambda: launched.poll() is not None)
    finally:
        launched.send_signal(signal.SIGINT)
    assert launched.stdout.read().count("finished cleanly") == 4
    assert len(answers) == 10


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("topik:=image", "no argument topik"),
        ("params_file:=missing.yaml", "no params_file at missing.yaml"),
        ("without:=surveyor", "surveyor"),
    ],
)
def test_a_wrong_argument_stops_the_launch(graph, argument, words):
    launched = ros2_launch("robot.launch.py", argument)
    assert words in launched.communicate(timeout=PATIENCE_S)[0]
    assert launched.returncode == 1


@pytest.mark.parametrize(
    ("camera", "package", "its_topic"),
    [
        ("usb", "usb_cam", "image_raw"),
        ("csi", "gscam", "camera/image_raw"),
        ("pi", "camera_ros", "~/image_raw"),
    ],
)
def test_a_camera_driver_is_remapped_onto_the_topic(camera, package, its_topic):
    """The drivers need their hardware, so they are described here and not started."""
    description = get_launch_description_from_python_launch_file(str(FOLDER / "camera.launch.py"))
    context = LaunchContext()
    context.launch_configurations.update(camera=camera, topic="front/image", device="1")
    *_, (driver,) = [entity.visit(context) for entity in description.entities]
    driver._perform_substitutions(context)
    assert driver.node_package == package
    assert (its_topic, "front/image") in driver.expanded_remapping_rules
