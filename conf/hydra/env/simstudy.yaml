# @package _global_
# Hydra's own settings. They come before conf/config.yaml and the experiment, so both can change them.
defaults:
  - optional /launcher/shipped@hydra.launcher: null  # our preset and the user's, which follow hydra/launcher
  - optional /launcher@hydra.launcher: null
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none

hydra:
  # An empty folder stands for the one that simstudy chooses.
  run: {dir: ""}
  sweep: {dir: "", subdir: ""}
