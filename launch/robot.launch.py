"""The five nodes on a live camera, and optionally the camera's driver and RViz."""

from __future__ import annotations

import os
import posixpath
import sys
from pathlib import Path
from typing import Any, Mapping

from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetEnvironmentVariable,
)
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import Action, LaunchContext, LaunchDescription
from leafsev_ros.files import CONFIG_DIR
from leafsev_ros.loopback import PROFILE_VARIABLE, large_image_profile

NODES = ("detector", "severity", "diagnostics", "overlay", "survey")
RESPAWN_DELAY_S = 1.0
BOOLEAN = ["true", "false", "True", "False"]

# Arguments that set a parameter, and in which nodes. Left empty, the node's own default holds.
PARAMETERS = {
    "detector": ("model", ["detector"]),
    "grader": ("model", ["severity"]),
    "runtime": ("runtime", ["detector", "severity"]),
    "bands": ("bands", ["detector", "severity"]),
    "correction": ("correction", ["detector"]),
    "confidence": ("confidence", ["detector"]),
    "tracking": ("tracking", ["detector"]),
    "field": ("field", ["survey"]),
    "survey_directory": ("directory", ["survey"]),
}
# What the survey hears from the rest of the robot. Each has an argument, such as `odom_topic`.
ROBOT_TOPICS = {
    "depth": "A depth Image, aligned to the camera's.",
    "odom": "The robot's Odometry.",
    "fix": "The GNSS receiver's NavSatFix.",
}
NOT_TEXT = {"confidence": float, "tracking": bool}


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            _argument("topic", "image_raw", "The camera's Image or CompressedImage topic."),
            *(_argument(f"{name}_topic", name, about) for name, about in ROBOT_TOPICS.items()),
            _argument("namespace", "", "The namespace of every node."),
            _argument("params_file", "", "A YAML file of parameters. Arguments override it."),
            *(
                _argument(argument, "", f"Sets `{name}` of {' and '.join(nodes)}.")
                for argument, (name, nodes) in PARAMETERS.items()
            ),
            _argument("without", "", f"Nodes to leave out, with commas: {', '.join(NODES)}."),
            _argument("use_sim_time", "false", "Follow /clock.", choices=BOOLEAN),
            _argument("rviz", "false", "Open RViz.", choices=BOOLEAN),
            _argument("fixed_frame", "camera", "RViz's fixed frame."),
            OpaqueFunction(function=_refuse_unknown_arguments),
            OpaqueFunction(function=_use_large_image_profile),
            IncludeLaunchDescription(str(Path(__file__).with_name("camera.launch.py"))),
            OpaqueFunction(function=_nodes),
        ]
    )


def _argument(name: str, default: str, description: str, **rules: Any) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=default, description=description, **rules)


def _refuse_unknown_arguments(context: LaunchContext) -> None:
    """Launch ignores them. If a file of the user's own includes this one, they may be its."""
    if "leafsev_ros" not in sys.argv:
        return
    every_file = AnyLaunchDescriptionSource(str(Path(__file__).with_name("replay.launch.py")))
    known = [
        each.name for each in every_file.get_launch_description(context).get_launch_arguments()
    ]
    for name in (argument.partition(":=")[0] for argument in context.argv):
        if name not in known:
            raise ValueError(
                f"there is no argument {name}: choose from {', '.join(sorted({*known}))}"
            )


def _use_large_image_profile(context: LaunchContext) -> list[Action]:
    if os.environ.get(PROFILE_VARIABLE):
        return []
    return [SetEnvironmentVariable(PROFILE_VARIABLE, str(large_image_profile()))]


def _nodes(context: LaunchContext) -> list[Action]:
    chosen = context.launch_configurations
    without = chosen["without"].replace(",", " ").split()
    if unknown := set(without) - set(NODES):
        raise ValueError(f"`without` names {min(unknown)}: choose from {', '.join(NODES)}")
    camera_folder = posixpath.dirname(chosen["topic"].rsplit("/compressed", 1)[0])
    remappings = [
        ("image_raw", chosen["topic"]),
        ("camera_info", posixpath.join(camera_folder, "camera_info")),
        *((name, chosen[f"{name}_topic"]) for name in ROBOT_TOPICS),
    ]
    sim_time = {"use_sim_time": chosen["use_sim_time"].lower() == "true"}
    started = [node for node in NODES if node not in without]
    watch = {"diagnostics": {"expected_nodes": ",".join(started)}}
    actions = [
        Node(
            package="leafsev_ros",
            executable=node,
            name=node,
            namespace=chosen["namespace"] or None,
            parameters=[
                *_files(chosen["params_file"]),
                {**sim_time, **watch.get(node, {}), **_parameters(node, chosen)},
            ],
            remappings=remappings,
            output="screen",
            respawn=True,
            respawn_delay=RESPAWN_DELAY_S,
        )
        for node in started
    ]
    if chosen["rviz"].lower() == "true":
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=chosen["namespace"] or None,
                arguments=["-d", str(CONFIG_DIR / "leafsev.rviz"), "-f", chosen["fixed_frame"]],
                parameters=[sim_time],
            )
        )
    return actions


def _files(params_file: str) -> list[Path]:
    if not params_file:
        return []
    path = Path(params_file).expanduser()
    if not path.is_file():  # launch_ros would carry on without it
        raise FileNotFoundError(f"no params_file at {path}")
    return [path]


def _parameters(node: str, chosen: Mapping[str, str]) -> dict[str, ParameterValue]:
    return {
        name: ParameterValue(LaunchConfiguration(argument), value_type=NOT_TEXT.get(argument, str))
        for argument, (name, nodes) in PARAMETERS.items()
        if node in nodes and chosen[argument]
    }
