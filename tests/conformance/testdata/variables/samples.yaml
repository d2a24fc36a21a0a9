# Schemas, each with values on both sides of its rules. The real webhook says which side is which.
# A CEL rule runs only if no value beside it breaks the rest of its schema.
bounds:
  schema: {type: number, minimum: 1, maximum: 10, exclusiveMaximum: true}
  values: [0, 1, 1.5, 9.99, 10, "5", true]
integers:
  schema: {type: integer, format: int32}
  values: [1, 1.5, -2147483648, 2147483647, 2147483648, "1"]
lengths:
  schema: {type: string, minLength: 2, maxLength: 3}
  values: [a, ab, ééé, abcd, 12]
patterns:
  schema: {type: string, pattern: '^(?i)[\w-.]+\d{2}[[:upper:]]?$'}
  values: [a-b.12, A_12x, é12, "a١٢", "a12\n", a1]
alternatives:
  schema:
    type: object
    properties: {a: {type: string}, b: {type: string}, c: {type: string}}
    oneOf: [{required: [a]}, {required: [b]}]
    not: {required: [c]}
  values: [{a: x}, {b: x}, {a: x, b: x}, {a: x, c: x}, {}]
unknown:
  schema:
    type: object
    properties:
      open: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {shut: {type: object}}}
      map: {type: object, additionalProperties: {type: object, properties: {a: {type: string}}}}
  values: [{open: {any: {thing: 1}}}, {open: {shut: {a: 1}}}, {map: {k: {a: x}}}, {map: {k: {b: x}}}, {other: 1}]
presence:
  schema:
    type: object
    properties: {a: {type: string, maxLength: 9}, b: {type: string, maxLength: 9}}
    x-kubernetes-validations:
    - {rule: "has(self.a) != has(self.b)", message: exactly one, fieldPath: .a}
    - {rule: "self.a != 'x'"}
  values: [{a: a}, {a: x}, {b: b}, {a: a, b: b}]
absorbed:
  schema:
    type: object
    properties: {a: {type: integer}, b: {type: boolean}}
    x-kubernetes-validations:
    - rule: self.a > 0 || self.b
    - rule: "!(self.a > 5 && !self.b)"
  values: [{b: true}, {b: false}, {a: 1, b: false}, {a: 6, b: false}, {a: 1}]
names:
  schema:
    type: object
    properties:
      snake_case: {type: integer, default: 0}
      with-dash: {type: integer, default: 0}
      namespace: {type: integer, default: 0}
    x-kubernetes-validations:
    - rule: self.snake_case + self.with__dash__dash + self.__namespace__ < 3
  values: [{}, {snake_case: 3}, {with-dash: 2}, {with-dash: 2, namespace: 1}]
optional:
  schema:
    type: object
    properties:
      a: {type: object, properties: {b: {type: integer}}}
    x-kubernetes-validations:
    - rule: self.?a.b.orValue(1) > 0
    - rule: self.?a.?b.hasValue() || !has(self.a)
  values: [{}, {a: {}}, {a: {b: 0}}, {a: {b: 2}}]
doubles:
  schema:
    type: number
    x-kubernetes-validations: [{rule: self / 2.0 == 0.5 || self > 10}]
  values: [1, 2, 1.5, 11]
either:
  schema:
    x-kubernetes-int-or-string: true
    x-kubernetes-validations:
    - rule: "type(self) == string ? self == 'all' : self > 0"
  values: [all, none, 0, 1]
characters:
  schema:
    type: string
    maxLength: 40
    x-kubernetes-validations:
    - rule: size(self) >= 2 && self.size() <= 3
    - rule: "!self.matches('^\\\\d+$')"
      messageExpression: "'not only digits: ' + self"
  values: [é, éé, ééé, abcd, "123", "١٢٣"]
libraries:
  schema:
    type: string
    maxLength: 40
    x-kubernetes-validations:
    - rule: >-
        (isIP(self) && cidr('10.0.0.0/8').containsIP(self)) ||
        (isURL(self) && url(self).getScheme() == 'https') ||
        (isQuantity(self) && quantity(self).isGreaterThan(quantity('1Gi'))) ||
        self.lowerAscii().split('-')[0] == 'ok'
  values: [10.1.2.3, 11.1.2.3, "https://a.example", "http://a.example", 1.5Gi, 1000Mi, OK-go, not-ok]
collections:
  schema:
    type: object
    maxProperties: 5
    additionalProperties: {type: array, maxItems: 5, items: {type: integer}}
    x-kubernetes-validations:
    - rule: self.all(k, self[k].isSorted() && self[k].all(a, self[k].exists_one(b, a == b)))
    - rule: "!('a.b' in self) || self['a.b'].sum() < 5"
  values: [{}, {k: [1, 2]}, {k: [2, 1]}, {k: [1, 1]}, {a.b: [1, 2]}, {a.b: [2, 3]}]
pairs:
  schema:
    type: object
    properties:
      list: {type: array, maxItems: 5, default: [0], items: {type: integer}}
      map: {type: object, maxProperties: 5, default: {a: 1}, additionalProperties: {type: integer}}
    x-kubernetes-validations:
    - rule: self.list.all(i, v, v >= i) && self.list.existsOne(i, v, v == i)
    - rule: self.map.exists(k, v, k == 'a' && v > 0)
  values: [{}, {list: [0, 0]}, {list: [0, 1]}, {list: [1, 1]}, {map: {a: 0, b: 1}}, {map: {a: 2, b: 0}}]
times:
  schema:
    type: object
    properties:
      wait: {type: string, format: duration, default: 1m}
      day: {type: string, format: date, default: "2031-01-01"}
      at: {type: string, format: date-time, default: "2031-01-01T00:00:00Z"}
    x-kubernetes-validations:
    - rule: self.wait <= duration('1h') && self.day > timestamp('2030-01-01T00:00:00Z') && self.at >= self.day
  values: [{}, {wait: 61m}, {wait: 2 days}, {day: "2029-01-01"}, {at: "2031-01-01T00:30:00+01:00"}]
