apiVersion: asdb.aerospike.com/v1
kind: AerospikeCluster
metadata:
  name: db
spec:
  size: 3
  image: aerospike/aerospike-server-enterprise:7.0.0.0
  podSpec:
    multiPodPerHost: true
  # This database has no password, so only clients inside the Kubernetes cluster can reach it.
  aerospikeNetworkPolicy: { access: pod, alternateAccess: pod, tlsAccess: pod, tlsAlternateAccess: pod }
  rackConfig:
    namespaces: [main]
    racks: [{ id: 1 }, { id: 2 }]
  storage:
    volumes:
      - name: work
        aerospike: { path: /opt/aerospike }
        source:
          persistentVolume: { storageClass: standard, volumeMode: Filesystem, size: 4Gi }
      - name: license
        aerospike: { path: /etc/aerospike/license }
        source:
          secret: { secretName: aerospike-license }
  aerospikeConfig:
    service:
      feature-key-file: /etc/aerospike/license/features.conf
    network:
      service: { port: 3000 }
      fabric: { port: 3001 }
      heartbeat: { port: 3002 }
    namespaces:
      - name: main
        replication-factor: 2
        storage-engine:
          type: device
          files: [/opt/aerospike/main.dat]
          filesize: 2147483648
