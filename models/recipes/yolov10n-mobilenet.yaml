# The teacher of the default detector, and a detector itself. docs/models.md has the commands.
# The shipped weights had these epochs in two runs, 4 and then the rest, and showed healthy photos
# at their full weight only for the last dozen.
backbone: mobilenetv4_conv_small.e2400_r224_in1k
backbone-rate: 0.5
imgsz: 320
epochs: 30
batch: 16
learning-rate: 0.001
weight-decay: 0.05
description: Afzaal's training scenes, healthy photos and leaflets, and 70 rendered pictures.
credit: >-
  Strawberry Disease Detection Dataset (Afzaal, Bhattarai, Pandeya and Lee, 2021; CC BY 4.0 as
  Dataset Ninja reports it). Healthy photos from Stara-AI/Strawberry-Disease_Dataset (no licence
  stated). PlantVillage healthy strawberry leaflets (CC BY 4.0 as a mirror reports it).
  YOLOv10 by Wang et al. (2024), as Ultralytics builds it (AGPL-3.0).
  MobileNetV4 ImageNet weights from timm (Apache-2.0).
