# The paper's sizes, for a GPU, with our choices wherever we depart from it.
# Schedules are UniVTAC's where it has one, but ACT has 2,000 more steps, which `rate` spends on our additions.
seed: 0
validation_share: 0.2
network:
  vision: {size: 256, widths: [64, 128, 256, 512], blocks: 2}
  tactile: {size: 256, widths: [64, 128, 256, 512], blocks: 2, features: 512}
  transformer:
    width: 512
    heads: 8
    feedforward: 3200
    encoder_layers: 4
    decoder_layers: 1
    cvae_layers: 4
    latent: 32
    dropout: 0.1
    chunk: 50
    relative_actions: true
    distinct_pads: true
  history: {frames: 9, stride: 5, features: 512}
aggregation: {horizon: 2, decay: 0.01}
cadence: true
decoder: {size: 64, channels: 64}
static: {steps: 4000, batch: 32, rate: 0.001}
contrastive: {steps: 4000, batch: 8, rate: 0.0001}
probe: {steps: 1000, batch: 256, rate: 0.001}
act:
  steps: 6000
  batch: 64
  rate: 0.00001
  cosine: false
  imagenet: true
  tune_tactile: true
  image_shift: 0.03
  state_noise: 0.05
relative: {share: 0.33, rate_factor: 30}
risk: {steps: 4000, batch: 64, rate: 0.0001}
adapter: {steps: 4000, batch: 64, rate: 0.0001, patience: 2}
