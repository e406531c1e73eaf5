Project:
  spec: The team, its namespace and the rules for its Shoots.
  status: Whether the Project is ready, and whether it is still in use.

ProjectSpec:
  createdBy: The user who has created the Project. The API fills it in.
  description: Free text that tells people what the Project is.
  dualApprovalForDeletion: Rules for Shoots whose deletion one user must confirm and another must request.
  members: Who has which roles. Changing people needs the verb manage-members.
  namespace: The Project's namespace, which is garden or begins with garden-. Espalier chooses one if you do not. It
    cannot change.
  owner: Who has all roles in the Project. It becomes a member too.
  purpose: Free text that tells people what the Project is for.
  tolerations: The taints of Seeds that the Project's Shoots tolerate, or may tolerate.

ProjectMember:
  apiGroup: rbac.authorization.k8s.io for a User or a Group, and empty for a ServiceAccount. The API fills it in.
  kind: One of User, Group and ServiceAccount.
  name: The name of the user, group or ServiceAccount.
  namespace: The namespace of a ServiceAccount.
  role: One of viewer, admin, uam, serviceaccountmanager, owner and extension:<name>. The default is viewer.
  roles: Further roles of the member.

ProjectTolerations:
  defaults: The tolerations that each new Shoot gets.
  whitelist: The tolerations that Shoots may have. Changing it needs the verb modify-spec-tolerations-whitelist.

DualApprovalForDeletion:
  includeServiceAccounts: If false, a ServiceAccount may both confirm and delete.
  resource: Must be shoots.
  selector: The labels of the Shoots that the rule is for. An empty selector matches all.

ProjectStatus:
  lastActivityTimestamp: When somebody last used the Project.
  observedGeneration: The generation of the spec that Espalier has last acted on.
  phase: One of Pending, Ready, Failed and Terminating.
  staleAutoDeleteTimestamp: When Espalier will delete the Project, unless somebody uses it before.
  staleSinceTimestamp: Since when the Project counts as unused.
