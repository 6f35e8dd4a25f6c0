- topology: racks
  block:
    block_sizes: [2]
    blocks:
      - block: left
        nodes: gpu[01-02]
      - block: right
        nodes: gpu[03-04]
- topology: network
  cluster_default: true
  tree:
    switches:
      - switch: core
        children: rack[1-2]
      - switch: rack1
        nodes: gpu[01-03]
      - switch: rack2
        nodes: gpu[04-05],gpu09
- topology: cube
  torus3d:
    toruses:
      - name: pod
        dims: {x: 4, y: 3, z: 1}
        regions:
          - {anchor: {x: 0, y: 0, z: 0}, dims: {x: 2, y: 3, z: 1}, nodes: "a[0-5]"}
          - {anchor: {x: 2, y: 0, z: 0}, dims: {x: 2, y: 3, z: 1}, nodes: "b[0-5]"}
- topology: plain
  flat: true
