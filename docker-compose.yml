# `docker compose up` runs a leader, a follower and their environment, and leaves a report in runs/.
#
#   UNSPOKEN_SCENARIO   a built-in name, or a file's path within UNSPOKEN_FILES   [needle]
#   UNSPOKEN_FILES      the folder that holds the scenario, its data and its learners   [.]
#   UNSPOKEN_OPTIONS    options of `unspoken tickets`, such as "--episodes 1000 --record"
#   UNSPOKEN_PACKAGES   further packages for the image, such as "gymnasium scipy"

x-confined: &confined
  image: unspoken:local
  entrypoint: [python, -P, -m, unspoken.cli.compose]
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-role: &role
  <<: *confined
  pull_policy: never
  user: "10001:10001"
  environment: { HOME: /role/home }
  restart: on-failure:5
  depends_on:
    tickets: { condition: service_completed_successfully }

services:
  # The only service that sees the scenario's files. It is root so as to give each role its own.
  tickets:
    <<: *confined
    build:
      context: .
      args: { PACKAGES: "${UNSPOKEN_PACKAGES:-}" }
    pull_policy: build
    command: [prepare]
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]
    network_mode: none
    working_dir: /files
    environment:
      HOME: /tmp
      UNSPOKEN_SCENARIO: ${UNSPOKEN_SCENARIO:-needle}
      UNSPOKEN_OPTIONS: ${UNSPOKEN_OPTIONS:-}
    volumes:
      - { type: bind, source: "${UNSPOKEN_FILES:-.}", target: /files, read_only: true }
      - ./docker-compose.yml:/host/docker-compose.yml:ro
      - ./runs:/host/runs
      - environment:/roles/environment
      - leader:/roles/leader
      - follower:/roles/follower

  environment:
    <<: *role
    command: [play, environment]
    networks: [leader, follower]
    sysctls: { net.ipv4.ip_forward: 0 } # It is on both networks, and must not join them.
    working_dir: /host
    volumes: ["environment:/role", "./runs:/host/runs"]

  leader:
    <<: *role
    command: [play, leader]
    networks: [leader]
    volumes: ["leader:/role"]

  follower:
    <<: *role
    command: [play, follower]
    networks: [follower]
    volumes: ["follower:/role"]

networks:
  leader: { internal: true }
  follower: { internal: true }

volumes:
  environment:
  leader:
  follower:
