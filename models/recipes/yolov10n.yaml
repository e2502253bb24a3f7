# The default detector: the standard YOLOv10n, distilled. docs/models.md has the commands.
# The shipped weights had these epochs in two runs, 14 and then the rest.
weights: none
teacher: yolov10n-mobilenet
imgsz: 256
epochs: 69
batch: 16
learning-rate: 0.002
weight-decay: 0.05
description: Afzaal's training scenes, healthy photos and leaflets, and 70 rendered pictures.
credit: >-
  Strawberry Disease Detection Dataset (Afzaal, Bhattarai, Pandeya and Lee, 2021; CC BY 4.0 as
  Dataset Ninja reports it). Healthy photos from Stara-AI/Strawberry-Disease_Dataset (no licence
  stated). PlantVillage healthy strawberry leaflets (CC BY 4.0 as a mirror reports it).
  YOLOv10 by Wang et al. (2024), as Ultralytics builds it (AGPL-3.0).
  The teacher started from MobileNetV4 ImageNet weights from timm (Apache-2.0).
