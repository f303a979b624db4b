"""The paper's method: YOLOv3 finds normal nuclei, and their colour layers are checked."""
