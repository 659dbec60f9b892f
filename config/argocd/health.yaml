# Tells Argo CD the health of Jobs and Streams. It is a patch for Argo CD's own ConfigMap:
#
#   kubectl -n argocd patch configmap argocd-cm --type merge --patch-file config/argocd/health.yaml
#
# Argo CD runs these scripts without Lua's string library.
data:
  resource.customizations.health.millrace.dev_Job: |
    local status = obj.status or {}
    if status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the Millrace operator"}
    end
    local health = {Succeeded = "Healthy", Failing = "Degraded", Failed = "Degraded", Suspended = "Suspended"}
    return {status = health[status.phase] or "Progressing", message = status.message or status.phase}

  resource.customizations.health.millrace.dev_Stream: |
    local status = obj.status or {}
    if status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the Millrace operator"}
    end
    -- A Stream never ends, so running a batch is as healthy as resting between two.
    local health = "Healthy"
    if status.phase == "Suspended" then
      health = "Suspended"
    elseif status.phase == "Stalled" then
      health = "Degraded"
    elseif status.reason ~= nil then
      -- With no checkpoint, a batch that fails does not stall its Stream. Any other reason is something that it waits for.
      local failed = status.phase == "Idle" and status.latest ~= nil and status.latest.failure ~= nil
      health = failed and "Degraded" or "Progressing"
    end
    return {status = health, message = status.message or status.phase}
