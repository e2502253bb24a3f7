# leafsev train grader --recipe models/recipes/ordinal-mobilevit-s.yaml --data DATA --out DIR
# docs/grader.md gives the command that makes DATA.
# The shipped weights had about a ninth of this, on a CPU, in three runs: 604 steps with --imgsz 128
# --batch 8 --learning-rate 0.0015, 194 at 192 px and 0.0004, then 2,897 with --batch 12 at 0.001.
# On a CPU, TIMM_FUSED_ATTN=0 makes it faster.
weights: none  # with the hub's timm/mobilevit_s.cvnets_in1k at hand, use imagenet
teacher: ordinal-mobilenet
backbone: mobilevit_s.cvnets_in1k
imgsz: 192
batch: 64
epochs: 200
learning-rate: 0.002
weight-decay: 0.02
credit: >-
  Strawberry Disease Detection Dataset (Afzaal, Bhattarai, Pandeya and Lee, 2021; CC BY 4.0 as
  Dataset Ninja reports it). PlantVillage strawberry leaflets, "diseased" and "healthy"
  (CC BY 4.0 as a mirror reports it).
  The teacher started from MobileNetV4 ImageNet weights from timm (Apache-2.0).
