# Nobody has the key for this recipient. topopatch does not need to decrypt the file.
creation_rules:
- encrypted_regex: ^(data|stringData)$
  age: age1th0xy7wqpshpz9720xkzw5a88035rre7jylk32eph4ph5krm2yrsz3r85e
