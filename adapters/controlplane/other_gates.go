package controlplane

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// otherGates are the gates that real releases take and the embedded servers do not: those that Kubernetes has since
// removed, those of client-go, and the two that switch many at once.
var otherGates = map[string]gate{
	"AllAlpha":                                 {},
	"AllBeta":                                  {},
	"AllowServiceLBStatusOnNonLB":              {lockedSince: 32, removedIn: 35},
	"AnonymousAuthConfigurableEndpoints":       {lockedSince: 34, lockedTo: true, removedIn: 37},
	"AnyVolumeDataSource":                      {lockedSince: 33, lockedTo: true, removedIn: 37},
	"APIServerTracing":                         {lockedSince: 34, lockedTo: true, removedIn: 37},
	"AtomicFIFO":                               {since: 36},
	"AuthorizeNodeWithSelectors":               {lockedSince: 34, lockedTo: true, removedIn: 37},
	"AuthorizeWithSelectors":                   {lockedSince: 34, lockedTo: true, removedIn: 37},
	"BtreeWatchCache":                          {lockedSince: 33, lockedTo: true, removedIn: 37},
	"ClientsAllowCARotation":                   {since: 36},
	"ClientsAllowCBOR":                         {},
	"ClientsAllowTLSCacheGC":                   {since: 36},
	"ClientsPreferCBOR":                        {},
	"ComponentSLIs":                            {removedIn: 35},
	"ConsistentListFromCache":                  {lockedSince: 34, lockedTo: true, removedIn: 37},
	"CronJobsScheduledAnnotation":              {lockedSince: 32, lockedTo: true, removedIn: 35},
	"CSIMigrationPortworx":                     {lockedSince: 33, lockedTo: true, removedIn: 36},
	"GangScheduling":                           {since: 35, removedIn: 37},
	"HonorPVReclaimPolicy":                     {lockedSince: 33, lockedTo: true, removedIn: 36},
	"InformerResourceVersion":                  {},
	"InOrderInformers":                         {lockedSince: 36, lockedTo: true},
	"InOrderInformersBatchProcess":             {since: 35},
	"InPlacePodVerticalScalingAllocatedStatus": {removedIn: 36},
	"InTreePluginPortworxUnregister":           {removedIn: 36},
	"JobBackoffLimitPerIndex":                  {lockedSince: 33, lockedTo: true, removedIn: 37},
	"JobPodReplacementPolicy":                  {lockedSince: 34, lockedTo: true, removedIn: 37},
	"JobSuccessPolicy":                         {lockedSince: 33, lockedTo: true, removedIn: 37},
	"LoadBalancerIPMode":                       {lockedSince: 32, lockedTo: true, removedIn: 35},
	"LogarithmicScaleDown":                     {lockedSince: 31, lockedTo: true, removedIn: 37},
	"MemoryManager":                            {lockedSince: 32, lockedTo: true, removedIn: 36},
	"OrderedNamespaceDeletion":                 {lockedSince: 34, lockedTo: true, removedIn: 37},
	"PodIndexLabel":                            {lockedSince: 32, lockedTo: true, removedIn: 35},
	"PodLifecycleSleepAction":                  {lockedSince: 34, lockedTo: true, removedIn: 37},
	"PodLifecycleSleepActionAllowZero":         {lockedSince: 34, lockedTo: true, removedIn: 37},
	"PreventStaticPodAPIReferences":            {removedIn: 37},
	"ProbeHostPodSecurityStandards":            {lockedSince: 34, lockedTo: true, removedIn: 35},
	"RelaxedDNSSearchValidation":               {lockedSince: 34, lockedTo: true, removedIn: 37},
	"ResilientWatchCacheInitialization":        {lockedSince: 34, lockedTo: true, removedIn: 37},
	"RetryGenerateName":                        {lockedSince: 32, lockedTo: true, removedIn: 37},
	"SchedulerQueueingHints":                   {lockedSince: 34, lockedTo: true, removedIn: 37},
	"ServiceTrafficDistribution":               {lockedSince: 33, lockedTo: true, removedIn: 36},
	"SidecarContainers":                        {lockedSince: 33, lockedTo: true, removedIn: 37},
	"SizeMemoryBackedVolumes":                  {lockedSince: 32, lockedTo: true, removedIn: 35},
	"StatefulSetAutoDeletePVC":                 {lockedSince: 32, lockedTo: true, removedIn: 35},
	"StreamingCollectionEncodingToJSON":        {lockedSince: 34, lockedTo: true, removedIn: 37},
	"StreamingCollectionEncodingToProtobuf":    {lockedSince: 34, lockedTo: true, removedIn: 37},
	"StrictCostEnforcementForVAP":              {lockedSince: 32, lockedTo: true, removedIn: 35},
	"StrictCostEnforcementForWebhooks":         {lockedSince: 32, lockedTo: true, removedIn: 35},
	"StructuredAuthenticationConfiguration":    {lockedSince: 34, lockedTo: true, removedIn: 37},
	"StructuredAuthorizationConfiguration":     {lockedSince: 32, lockedTo: true, removedIn: 36},
	"TopologyAwareHints":                       {lockedSince: 33, lockedTo: true, removedIn: 36},
	"UnlockWhileProcessingFIFO":                {since: 36},
	"UserNamespacesPodSecurityStandards":       {removedIn: 35},
	"WatchFromStorageWithoutResourceVersion":   {lockedSince: 33, removedIn: 36},
	"WatchListClient":                          {},
	"WorkloadAwarePreemption":                  {since: 36, removedIn: 37},
}

// CheckFeatureGates checks the feature gates of a component that is not embedded, such as the kubelet. It skips those
// that old has with the same value, so that none of them holds up an upgrade. A version that cannot run has no check.
func CheckFeatureGates(chosen, old map[string]bool, version string, path *field.Path) field.ErrorList {
	if !CanRun(version) {
		return nil
	}
	var errs field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		if was, had := old[name]; had && was == chosen[name] {
			continue
		}
		table := gates
		if _, embedded := gates[name]; !embedded {
			table = otherGates
		}
		if why := problemIn(table, name, chosen[name], minorOf(version)); why != "" {
			errs = append(errs, field.Invalid(path.Key(name), chosen[name], why))
		}
	}
	return errs
}
