# The paper's choices wherever ours differ, to lay over either preset: `--settings to-the-letter`.
# Where the paper only cites ACT or UniVTAC, the choice is that work's.
network:
  transformer:
    chunk: 50
    relative_actions: false  # absolute joint targets, z-scored over the training set
    distinct_pads: false  # UniVTAC gives both pads one position embedding
  history: {frames: 9, stride: 5}
aggregation: {horizon: 50, decay: 0.01}  # every chunk that covers the step
wiggle_mm: 0
relative: null
cadence: false
imitation:
  count_padding: true  # Eq. 6 divides by B·Q·D, padded steps included
  kl_weight: 10
act:
  tune_tactile: true
  image_shift: 0
  state_noise: 0
risk:
  ahead: 5
  warm_start: false
adapter:
  patience: null
