# docker compose up                                one server, on port 8000
# docker compose --profile replicated up balancer  two replicas and Redis, behind port 8080
#
# TIMBREL_API_KEYS is required. It and any other setting go in .env: see docs/deployment.md.

x-server: &server
  build: .
  env_file:
    - path: .env
      required: false
  environment: &environment
    TIMBREL_API_KEYS:
    TIMBREL_HOST: 0.0.0.0
    TIMBREL_PORT: "8000"
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s # time to drain calls and send their webhooks

x-replica: &replica
  <<: *server
  profiles: [replicated]
  environment:
    <<: *environment
    TIMBREL_REDIS_URL: redis://redis:6379/0
  depends_on: [redis]

services:
  timbrel:
    <<: *server
    ports: ["${TIMBREL_PUBLISH:-127.0.0.1}:8000:8000"]

  replica1: *replica
  replica2: *replica

  redis:
    profiles: [replicated]
    image: redis:7-alpine
    # It only relays events, so it writes nothing to disk.
    command: [redis-server, --save, "", --appendonly, "no"]
    restart: unless-stopped

  balancer:
    profiles: [replicated]
    image: haproxy:lts-alpine
    command: [haproxy, -db, -f, /etc/timbrel/haproxy.cfg]
    environment:
      BALANCER_BIND: ":8080"
      REPLICA_1: replica1:8000
      REPLICA_2: replica2:8000
    volumes: ["./deploy/haproxy.cfg:/etc/timbrel/haproxy.cfg:ro"]
    ports: ["${TIMBREL_PUBLISH:-127.0.0.1}:8080:8080"]
    depends_on: [replica1, replica2]
    restart: unless-stopped
