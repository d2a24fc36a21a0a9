package prism

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"topopatch/tests/conformance/internal/object"
)

const (
	defaultLimit = 50
	maxLimit     = 100
)

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for _, collection := range []string{DomainManagers, Users, Clusters, StorageContainers, Subnets, Images, Categories, Tasks, VMs} {
		mux.HandleFunc("GET "+collection, s.list)
	}
	for _, collection := range []string{Clusters, Subnets, Images} {
		mux.HandleFunc("GET "+collection+"/{id}", s.get)
	}
	for _, collection := range []string{Hosts("{id}"), PhysicalGPUs("{id}"), VirtualGPUs("{id}"), ReservedIPs("{id}")} {
		mux.HandleFunc("GET "+collection, s.listBelow)
	}
	mux.HandleFunc("POST "+Categories, s.createCategory)
	mux.HandleFunc("POST "+VMs, func(w http.ResponseWriter, r *http.Request) {
		refuse(w, r, http.StatusBadRequest, "this server creates no VM")
	})
	mux.HandleFunc("OPTIONS /api/{namespace}/unversioned/info", func(w http.ResponseWriter, r *http.Request) {
		version := "v4.2"
		if r.PathValue("namespace") == "iam" {
			version = "v4.0"
		}
		answer(w, http.StatusOK, object.Object{"data": version})
	})

	mux.HandleFunc("POST "+Projects+"/list", s.listProjects)
	mux.HandleFunc("GET "+Projects+"/{id}", s.getProject)
	// CAPX's v3 client logs in here, and afterwards sends only the cookie.
	mux.HandleFunc("GET "+v3+"/users/me", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &session)
		answer(w, http.StatusOK, object.Object{"status": object.Object{"name": Username}})
	})
	return mux
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	page, pageErr := strconv.Atoi(cmp.Or(query.Get("$page"), "0"))
	limit, limitErr := strconv.Atoi(cmp.Or(query.Get("$limit"), strconv.Itoa(defaultLimit)))
	if pageErr != nil || limitErr != nil || page < 0 || limit < 1 || limit > maxLimit {
		refuse(w, r, http.StatusBadRequest, "invalid $page or $limit")
		return
	}
	matches, err := parseFilter(query.Get("$filter"), s.config.IgnoreCase)
	if err != nil {
		refuse(w, r, http.StatusBadRequest, "invalid $filter: "+err.Error())
		return
	}
	var found object.List
	for _, entity := range s.config.Inventory[r.URL.Path] {
		if matches(entity) {
			found = append(found, entity)
		}
	}
	body := object.Object{"metadata": object.Object{"totalAvailableResults": len(found)}}
	if data := window(found, page*limit, limit); len(data) > 0 {
		body["data"] = data
	}
	answer(w, http.StatusOK, body)
}

// listBelow lists a collection that belongs to one Prism Element or subnet, which must exist.
func (s *Server) listBelow(w http.ResponseWriter, r *http.Request) {
	if s.find(path.Dir(path.Dir(r.URL.Path)), "extId", r.PathValue("id")) == nil {
		refuse(w, r, http.StatusNotFound, "ENTITY_NOT_FOUND")
		return
	}
	s.list(w, r)
}

func (s *Server) get(w http.ResponseWriter, r *http.Request) {
	entity := s.find(path.Dir(r.URL.Path), "extId", r.PathValue("id"))
	if entity == nil {
		refuse(w, r, http.StatusNotFound, "ENTITY_NOT_FOUND")
		return
	}
	answer(w, http.StatusOK, object.Object{"data": entity})
}

func (s *Server) createCategory(w http.ResponseWriter, r *http.Request) {
	var wanted struct{ Key, Value string }
	if err := json.NewDecoder(r.Body).Decode(&wanted); err != nil {
		refuse(w, r, http.StatusBadRequest, err.Error())
		return
	}
	category := Category(wanted.Key, wanted.Value)
	s.config.Inventory.Add(Categories, category)
	answer(w, http.StatusCreated, object.Object{"data": category})
}

func (s *Server) listProjects(w http.ResponseWriter, r *http.Request) {
	wanted := struct {
		Kind           string
		Offset, Length int
	}{Length: 20}
	if err := json.NewDecoder(r.Body).Decode(&wanted); err != nil || wanted.Kind != "project" || wanted.Offset < 0 || wanted.Length < 1 {
		refuse(w, r, http.StatusUnprocessableEntity, "INVALID_REQUEST")
		return
	}
	all := s.config.Inventory[Projects]
	entities := append(object.List{}, window(all, wanted.Offset, min(wanted.Length, maxLimit))...)
	answer(w, http.StatusOK, object.Object{
		"api_version": "3.1",
		"entities":    entities,
		"metadata":    object.Object{"kind": "project", "total_matches": len(all), "offset": wanted.Offset, "length": len(entities)},
	})
}

func (s *Server) getProject(w http.ResponseWriter, r *http.Request) {
	project := s.find(Projects, "metadata.uuid", r.PathValue("id"))
	if project == nil {
		refuse(w, r, http.StatusNotFound, "ENTITY_NOT_FOUND")
		return
	}
	answer(w, http.StatusOK, project)
}

func (s *Server) find(collection, field, value string) object.Object {
	entities := s.config.Inventory[collection]
	if i := slices.IndexFunc(entities, func(e object.Object) bool { return e.Text(field) == value }); i >= 0 {
		return entities[i]
	}
	return nil
}

func window(all object.List, offset, length int) object.List {
	return all[min(offset, len(all)):min(offset+length, len(all))]
}

// refuse answers with an error in the form of the API that was asked.
func refuse(w http.ResponseWriter, r *http.Request, status int, reason string) {
	message := reason + ": " + ErrorMarker
	if status == http.StatusTooManyRequests {
		reason = "RATE_LIMIT_EXCEEDED"
		w.Header().Set("X-Api-Ratelimit-Limit", "10")
		w.Header().Set("X-Api-Ratelimit-Remaining", "0")
		w.Header().Set("X-Api-Ratelimit-Refresh-Period-Seconds", "1")
	}
	if strings.HasPrefix(r.URL.Path, v3) {
		answer(w, status, object.Object{"state": "ERROR", "code": status, "message_list": object.List{{"reason": reason, "message": message}}})
		return
	}
	namespace, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/api/"), "/")
	answer(w, status, object.Object{"data": object.Object{
		"$objectType": namespace + ".v4.error.ErrorResponse",
		"error": object.List{{
			"$objectType": namespace + ".v4.error.AppMessage",
			"code":        "FAKE-" + strconv.Itoa(status),
			"errorGroup":  reason,
			"message":     message,
		}},
	}})
}

func answer(w http.ResponseWriter, status int, body object.Object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}
