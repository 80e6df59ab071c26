-- Argo CD health check for ExtendedDaemonSets. Argo CD runs it as Lua 5.1 without the string library.
local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  if condition.status == "True" then
    conditions[condition.type] = condition
  end
end

-- DataDog's CRDs prune observedGeneration, so a status without it is treated as up to date.
if (status.observedGeneration or obj.metadata.generation) == obj.metadata.generation then
  if conditions.Stalled then
    return { status = "Degraded", message = conditions.Stalled.message }
  end
  if conditions.Reconciling then
    local suspended_reasons = { Paused = true, Frozen = true, AwaitingApproval = true }
    return {
      status = suspended_reasons[conditions.Reconciling.reason] and "Suspended" or "Progressing",
      message = conditions.Reconciling.message,
    }
  end
  if conditions.Ready then
    return { status = "Healthy", message = conditions.Ready.message }
  end
end
return { status = "Progressing", message = "Waiting for the controller to observe the current metadata.generation" }
