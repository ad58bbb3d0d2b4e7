%YAML 1.1
---
"Virtual0":
  model: "virtual"
  supported_formats:
    - {width: 1280, height: 960, frame_rates: [96]}
    - {width: 640, height: 480, frame_rates: [96]}
    - {width: 320, height: 240, frame_rates: [96]}
  frames:
    path: "/mnt/scene"
