from core import checksums

seal, verify = checksums.record, checksums.verify
