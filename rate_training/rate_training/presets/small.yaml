# The same networks at a size that trains on two CPU cores.
seed: 0
validation_share: 0.1
network:
  vision: {size: 64, widths: [16, 32, 64], blocks: 1}
  tactile: {size: 64, widths: [16, 32, 64], blocks: 1, features: 64}
  transformer:
    width: 64
    heads: 4
    feedforward: 256
    encoder_layers: 2
    decoder_layers: 1
    cvae_layers: 1
    latent: 8
    dropout: 0.0
    chunk: 16
    relative_actions: true
    distinct_pads: true
  history: {frames: 9, stride: 5, features: 64}
aggregation: {horizon: 2, decay: 0.01}
cadence: true
decoder: {size: 32, channels: 8}
static: {steps: 700, batch: 32, rate: 0.003}
probe: {steps: 500, batch: 256, rate: 0.003}
act:
  steps: 3200
  batch: 32
  rate: 0.0015
  imagenet: false
  tune_tactile: false
  image_shift: 0.03
  state_noise: 0.05
relative: {share: 0.5}
risk: {steps: 350, batch: 128, rate: 0.002}
adapter: {steps: 600, batch: 64, rate: 0.001, patience: 2}
