//! The kinds of finding that rendering reports.

use crate::base::finding::{Code, Finding, Place};
use crate::base::openapi::Skipped;

pub const INVALID_FIELD: Code = Code::error(
    "invalid-field",
    "The API server would refuse this field of a Cluster or ClusterClass, or this label or \
     annotation of a template. The field is unknown in the object's API version, is missing, has \
     the wrong type or exceeds a limit. v1beta2 also refuses an empty object or list, so leave \
     such a field out.",
);

pub const WEBHOOK_REFUSAL: Code = Code::error(
    "webhook-refusal",
    "The field has the right shape, but Cluster API's webhooks would refuse the Cluster or the \
     ClusterClass.",
);

pub const POOL_REFUSED: Code = Code::error(
    "pool-refused",
    "Cluster API would accept the Cluster, and then refuse the MachineDeployment or MachinePool \
     that it makes from the pool's and the class's settings.",
);

pub const MISSING_CLASS: Code = Code::error(
    "missing-class",
    "The Cluster names a ClusterClass that is not in the input, or a pool names a worker class \
     that the ClusterClass does not define. topopatch looks for the ClusterClass in the Cluster's \
     namespace, unless the reference names another namespace. A ClusterClass without a namespace \
     matches any namespace.",
);

pub const MISSING_TEMPLATE: Code = Code::error(
    "missing-template",
    "The ClusterClass refers to a template that is not in the input, in the class's namespace and \
     the referenced API version. Only a provider's own webhook can convert a template between \
     versions.",
);

pub const INVALID_SCHEMA: Code = Code::error(
    "invalid-schema",
    "Cluster API would not accept this definition of a variable: its schema is not structural, a \
     default, example or enum value breaks it, a CEL rule does not compile or may cost more than \
     Kubernetes allows, or two sources define the name differently. No Cluster of the class is \
     reconciled until you fix the definition.",
);

pub const UNDEFINED_VARIABLE: Code = Code::error(
    "undefined-variable",
    "A Cluster sets a variable, or a patch reads one, that the ClusterClass does not define.",
);

pub const REQUIRED_VARIABLE: Code = Code::error(
    "required-variable",
    "The ClusterClass requires this variable and gives it no default. It must be set in \
     `spec.topology.variables`; an override does not count.",
);

pub const SCHEMA_VIOLATION: Code = Code::error(
    "schema-violation",
    "The value of a variable breaks the schema or a CEL rule that the ClusterClass gives it. An \
     override replaces the whole variable, so it must satisfy the schema by itself.",
);

pub const UNMATCHED_SELECTOR: Code = Code::error(
    "unmatched-selector",
    "The selector of an inline patch matches no template of the class, and Cluster API's webhook \
     refuses such a class. `apiVersion` and `kind` must equal those of the template's reference \
     exactly.",
);

pub const PATCH_FAILED: Code = Code::error(
    "patch-failed",
    "A patch cannot be applied: it reads a variable that is not set, its template fails, its path \
     does not exist, or it has nothing to generate patches with. Cluster API would accept the \
     Cluster and then create nothing.",
);

pub const EXTENSION_FAILED: Code = Code::error(
    "extension-failed",
    "A runtime extension answered with a failure, or with a patch that cannot be applied.",
);

pub const INVALID_NAME: Code = Code::error(
    "invalid-name",
    "A naming template fails, gives a name that Kubernetes does not allow, or gives two objects of \
     one kind the same name.",
);

pub const CRD_REFUSAL: Code = Code::error(
    "crd-refusal",
    "A template, or an object made from it, breaks the provider's CustomResourceDefinition given \
     with `--crds`. The finding points at the patch that wrote the field, if one did. If the \
     webhook of a provider other than kubeadm fixes the field, accept this finding with `--allow \
     crd-refusal`.",
);

pub const KUBEADM_SCHEMA: Code = Code::error(
    "kubeadm-schema",
    "A kubeadm template, or an object made from it, breaks the schema that Cluster API v1.14 gives its \
     kind. The finding points at the patch that wrote the field, if one did. For another version of \
     Cluster API, give its CRDs with `--crds`.",
)
.at_admission();

pub const DROPPED_WHEN_STORED: Code = Code::error(
    "dropped-when-stored",
    "An inline patch depends on an empty list, object or string in a v1beta1 kubeadm template. \
     Cluster API stores the template as v1beta2, which drops empty values, so the patch fails.",
)
.at_admission();

pub(crate) const RENDERED_ANYWAY: Code = Code::warning(
    "rendered-anyway",
    "`render` and `explain` report this warning where `validate` reports the error \
     `kubeadm-schema` or `dropped-when-stored`. They still print the objects, so that you can see \
     what a patch did.",
);

pub const MAY_NEED_WEBHOOK: Code = Code::warning(
    "may-need-webhook",
    "A template, or an object made from it, lacks a field that its CRD requires or that a patch \
     needs. The provider's mutating webhook may add the field, but topopatch cannot tell. If the \
     webhook does not add it, a management cluster refuses the object or the patch.",
);

pub const KUBEADM_REFUSAL: Code = Code::error(
    "kubeadm-refusal",
    "The webhook of the kubeadm bootstrap or control plane provider would refuse a template, or \
     the object made from it, for example because two files have the same path. The finding \
     points at the patch that wrote the field, if one did.",
);

pub const DUPLICATE_OBJECT: Code = Code::warning(
    "duplicate-object",
    "The input holds a Cluster, a ClusterClass or a template more than once, with different \
     content. The last one is used, as it would be after `kubectl apply`.",
);

pub const NO_TOPOLOGY: Code = Code::warning(
    "no-topology",
    "The Cluster has no `spec.topology`, so it uses no ClusterClass and nothing is rendered for it.",
);

pub const RULE_NOT_EVALUATED: Code = Code::warning(
    "rule-not-evaluated",
    "A CEL rule uses something that topopatch cannot evaluate, or takes more steps than it allows, \
     so values were not checked against it. \
     A management cluster may still refuse them.",
);

pub const OVERRIDE_DROPS_SETTINGS: Code = Code::warning(
    "override-drops-settings",
    "An override replaces the whole variable; it is not merged with the Cluster's value. A field \
     that it leaves out is unset for that pool, or takes the schema's default.",
);

pub const LIST_OVERWRITTEN: Code = Code::warning(
    "list-overwritten",
    "An inline patch writes a whole list, and so drops entries that the template or an earlier \
     patch had put there. To append, end the path with `/-`. This finding also appears when an \
     external patch replaces a list that an earlier inline patch wrote.",
);

pub const NEVER_ENABLED: Code = Code::warning(
    "never-enabled",
    "Cluster API applies an inline patch only if its `enabledIf` prints exactly `true`. This \
     `enabledIf` prints something else, such as the value of a variable, or lacks its `{{ }}`.",
);
pub const HOW_TO_ENABLE: &str =
    "to apply it when a variable is set, write {{ if .name }}true{{ end }}";

pub const CONDITION_IGNORED: Code = Code::warning(
    "condition-ignored",
    "An external patch has an `enabledIf`. Cluster API reads that only for inline patches.",
);

pub const NEVER_SET: Code = Code::warning(
    "never-set",
    "A Go template of an inline patch reads a variable, or a field of one, that `spec.variables` \
     does not define. The missing value is false in a condition, and prints as `<no value>`.",
);

pub const MISPRINTED_VALUE: Code = Code::warning(
    "misprinted-value",
    "A Go template of an inline patch prints `<no value>`, a number with an exponent, or a list or an \
     object in Go's own notation. That text reaches the machines.",
);

pub const PATCH_DISCARDED: Code = Code::warning(
    "patch-discarded",
    "An inline patch writes a field that Cluster API sets from the topology, such as a control \
     plane's `version`, or a field outside the part of the template that Cluster API uses. The \
     write has no effect.",
);

pub(crate) const SCHEMA_NOT_CHECKED: Code = Code::notice(
    "schema-not-checked",
    "`validate` includes only the schemas of Cluster API's and kubeadm's kinds. To find misspelt \
     fields and wrong types in another provider's templates, pass that provider's CRDs with \
     `--crds`.",
);

pub const CONTRACT_GUESSED: Code = Code::notice(
    "contract-guessed",
    "A control plane's fields for its machines differ between Cluster API's v1beta1 and v1beta2 \
     contracts. Only the control plane's CRD says which contract it follows. Without the CRD, \
     topopatch infers the contract from the API version.",
);

pub const RULES_NOT_ENFORCED: Code = Code::warning(
    "rules-not-enforced",
    "The ClusterClass names topopatch's patch handler without its validation handler, or lists \
     another patch after topopatch's. The command line still checks every rule. A management \
     cluster would check no rule if the validation handler is missing, and only the rules that \
     need no variable if the patch is not last.",
);

pub const UNUSED_VARIABLE: Code = Code::warning(
    "unused-variable",
    "The Cluster sets a variable of the class's `spec.variables`, and no inline patch mentions \
     it. External patches never receive such a variable, so it changes no object. This finding \
     also appears when a pool overrides a variable that only the patches of other templates read.",
);

pub const NOT_SUBSTITUTED: Code = Code::warning(
    "not-substituted",
    "A variable's value contains `${VAR}` and no white space, in a field that accepts any text. \
     The text would reach the machines unsubstituted. Only the first such value in a Cluster is \
     reported. To keep a literal `${VAR}` when you use `--env` or `--env-file`, write `$${VAR}`.",
);

/// Every code of this module, for the manual.
pub(crate) const CODES: &[&Code] = &[
    &INVALID_FIELD,
    &WEBHOOK_REFUSAL,
    &POOL_REFUSED,
    &MISSING_CLASS,
    &MISSING_TEMPLATE,
    &INVALID_SCHEMA,
    &UNDEFINED_VARIABLE,
    &REQUIRED_VARIABLE,
    &SCHEMA_VIOLATION,
    &UNMATCHED_SELECTOR,
    &PATCH_FAILED,
    &EXTENSION_FAILED,
    &INVALID_NAME,
    &CRD_REFUSAL,
    &KUBEADM_SCHEMA,
    &DROPPED_WHEN_STORED,
    &RENDERED_ANYWAY,
    &MAY_NEED_WEBHOOK,
    &KUBEADM_REFUSAL,
    &DUPLICATE_OBJECT,
    &NO_TOPOLOGY,
    &RULE_NOT_EVALUATED,
    &OVERRIDE_DROPS_SETTINGS,
    &LIST_OVERWRITTEN,
    &NEVER_ENABLED,
    &CONDITION_IGNORED,
    &NEVER_SET,
    &MISPRINTED_VALUE,
    &PATCH_DISCARDED,
    &SCHEMA_NOT_CHECKED,
    &CONTRACT_GUESSED,
    &RULES_NOT_ENFORCED,
    &UNUSED_VARIABLE,
    &NOT_SUBSTITUTED,
];

/// Whether a finding shows only while a Cluster is rendered, but is about its class.
pub fn is_shared(finding: &Finding) -> bool {
    [
        &RULE_NOT_EVALUATED,
        &LIST_OVERWRITTEN,
        &PATCH_DISCARDED,
        &RULES_NOT_ENFORCED,
    ]
    .contains(&finding.code)
}

/// Whether the code is an error that comes only from the built-in schemas and rules for kubeadm's
/// kinds.
pub(crate) fn is_built_in(code: &Code) -> bool {
    [&KUBEADM_SCHEMA, &DROPPED_WHEN_STORED].contains(&code)
}

pub fn not_evaluated(skipped: &Skipped, place: Place) -> Finding {
    let Skipped { rule, reason, .. } = skipped;
    RULE_NOT_EVALUATED.at(
        place,
        format!("the CEL rule `{rule}` was not evaluated: {reason}"),
    )
}
